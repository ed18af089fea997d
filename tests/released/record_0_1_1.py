"""Records release 0.1.1 in the folder of that name. It is run again only when a case is added.

git worktree add ../release c65d8ed && make -C ../release dev-tools
PYTHONPATH=../release/tests:../release/plugins/module_utils:tests python -m released.record_0_1_1
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from _gpufabric import paths
from _gpufabric.command.archive import archive
from _gpufabric.common import to_document
from _gpufabric.findings import SEVERITY
from _gpufabric.probe.host import probe
from _gpufabric.stack import chain, kubelet, scheduler
from unit import test_benchmark

from lab import hosts, steps
from lab.fleet import Fleet
from lab.host_tree import ROCE
from lab.shell import write

from . import RECORDED, cases, outputs


def managed_files(name, root):
    """By path, the mode and lines of each file that the roles give this host."""
    tree, variables = cases.build(name, root)
    host = steps.as_host(tree, **variables)
    if name == "kubelet":
        host.facts = probe(str(root), files=kubelet.files_to_read(host.settings))
        host.facts["files"][host.settings.kubelet_topology_config]["document"] = yaml.safe_load(cases.KUBELET_CONFIG)
    files = {}
    for step in chain.plan_steps(host, [*chain.CHAIN, *cases.FURTHER_STEPS.get(name, [])]).values():
        for batch in step.work:
            written = [batch] if batch["kind"] == "kubelet" else batch.get("write", []) + batch.get("secrets", [])
            for file in written:
                text = file["content"]
                for variable in ("rdma_mirror_username", "rdma_mirror_password"):
                    text = text.replace(f"<{variable}>", cases.MIRROR[variable])
                files[file["path"]] = {"mode": file["mode"], "lines": text.split("\n")}
    return files


def stored_documents(directory):
    fleet = Fleet(directory)
    host = fleet.add("gpu01")
    hosts.rails(host, hosts.gpu_switches(host, 2), ROCE, odd={1: {"rate": 200}})
    hosts.working_stack(host, hosts.OLDER_DRIVER)
    hosts.apply(host, nccl_ib_gid_index="pin")
    fleet.play("snapshot", nccl_ib_gid_index="pin")
    fleet.play("verify", nccl_ib_gid_index="pin", fails=True)
    for name in ("snapshot.json", "report.json"):
        shutil.copy(fleet.output / "gpu01" / name, RECORDED)
    drain = scheduler.scheduler(steps.as_host(host, rdma_drain="slurm"))["record"]
    write(RECORDED / Path(paths.DRAIN_RECORD).name, drain)
    reports, _ = test_benchmark.run(test_benchmark.fleet(2, rails=1))
    write(RECORDED / "benchmark.json", to_document({"host": "gpu0", "time": 1798243200, **reports["gpu0"]}))


def main(directory):
    def command_help(*words):
        return subprocess.check_output([sys.executable, directory / "gpufabric", *words, "--help"], text=True)

    (directory / "gpufabric").write_bytes(archive())
    write(RECORDED / "names.txt", "\n".join(outputs.public_names(directory, SEVERITY, command_help)) + "\n")
    for name, text in outputs.plans(directory / "plans").items():
        write(RECORDED / "plans" / f"{name}.json", text)
    for name in cases.CASES:
        files = managed_files(name, directory / "files" / name)
        write(RECORDED / "files" / f"{name}.json", json.dumps(files, indent=1) + "\n")
    write(RECORDED / "rendered.json", json.dumps(outputs.rendered(directory), indent=1) + "\n")
    stored_documents(directory / "stored")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
