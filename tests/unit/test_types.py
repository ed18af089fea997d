"""A misspelt key of a fact, a plan, a verdict or a report fails mypy."""

import re
import shutil
import subprocess
import sys

from lab.shell import CHECKOUT

HOST, CONTROLLER = "plugins/module_utils/_gpufabric", "plugins/plugin_utils/_controller"
KEYS = {
    f"{HOST}/probe/host.py": '"slurm_jobs"',
    f"{HOST}/state/jobs.py": '["uses"]',
    f"{HOST}/output/text.py": '["gid_index"]',
    f"{HOST}/checks/verdict.py": '"only_link_faults"',
    f"{CONTROLLER}/planners/ofed.py": '["legacy"]',
    f"{CONTROLLER}/install/repository.py": '["keys"]',
    f"{CONTROLLER}/work/batches.py": '"may_fail"',
    f"{CONTROLLER}/reports/page.py": '["status"]',
    f"{CONTROLLER}/reports/benchmark.py": '["gbps"]',
    f"{CONTROLLER}/kubernetes/networks.py": '["subnet"]',
    f"{CONTROLLER}/switches/frr.py": "['peer_asn']",
}


def test_each_misspelt_key_is_found(tmp_path):
    for package in (HOST, CONTROLLER):
        shutil.copytree(CHECKOUT / package, tmp_path / package)
    for file, key in KEYS.items():
        source = (tmp_path / file).read_text()
        assert key in source
        (tmp_path / file).write_text(source.replace(key, re.sub(r"\w+", "misspelt", key), 1))
    mypy = [sys.executable, "-m", "mypy", "--strict", "--explicit-package-bases", HOST, CONTROLLER]
    output = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert set(re.findall(r'^(\S+):\d+: error: .*"misspelt"', output, re.MULTILINE)) == set(KEYS), output
