"""The verbs half of the self-test, on Soft-RoCE. GPU memory is a stand-in's, and so the host's own."""

import json
import shlex

import pytest

from lab import libraries
from lab.container import START_JOB
from lab.playbook import finding_ids, report
from plugins.module_utils._gpufabric.checks.selftest import judge
from plugins.plugin_utils._controller.install.archive import archive

COMMAND = "env LD_LIBRARY_PATH=/opt/standin python3 /opt/standin/gpufabric selftest --json"
ONE_TARGET = """
import json, sys
sys.path.insert(0, "/opt/standin/gpufabric")
from _gpufabric.selftest.run import run
print(json.dumps(run([json.loads(sys.argv[1])])))
"""


@pytest.fixture(scope="module", autouse=True)
def standin(machine, tmp_path_factory):
    directory = libraries.build(tmp_path_factory.mktemp("standin"), "cuda")
    (directory / "gpufabric").write_bytes(archive())
    machine.shell("rm -rf /opt/standin")
    machine.upload(directory, "/opt/standin")
    machine.shell("chmod -R a+rX /opt/standin")


def proven(outcome):
    return {rail["name"]: rail["proven"] for rail in outcome["summary"]["rails"]}


def named(outcome, name):
    return [item for item in outcome["findings"] if item["id"] == name]


def test_a_site_that_changes_the_host_tests_it_and_claims_no_more_than_it_saw(play, machine, tmp_path):
    machine.shell("rm /etc/nccl.conf")
    play("site")
    written = report(tmp_path, machine.name)
    assert proven(written) == {"mlx5_0:1": "host memory only", "mlx5_2:1": "host memory only"}
    assert all("loading libcuda" in item["message"] for item in named(written, "selftest_incomplete"))
    assert "selftest_incomplete" in finding_ids(tmp_path, machine.name, "warning")


def test_each_rail_writes_to_the_memory_that_cuda_gives(node):
    assert proven(json.loads(node.check_output(COMMAND))) == {"mlx5_0:1": "GPU memory", "mlx5_2:1": "GPU memory"}


def test_a_limit_on_locked_memory_is_named(node):
    """Root is exempt from the limit."""
    done = node.run(f"prlimit --memlock=65536 setpriv --reuid=nobody --regid=nogroup --clear-groups {COMMAND}")
    assert done.rc == 1
    failed = named(json.loads(done.stdout), "selftest_failed")
    assert [item["subject"] for item in failed] == ["mlx5_0:1", "mlx5_2:1"]
    assert "ibv_reg_mr: ENOMEM" in failed[0]["message"]
    assert "locked memory" in failed[0]["remedy"]


def test_an_empty_gid_slot_is_named(node):
    target = {"device": "mlx5_0", "port": 1, "gid_index": 9, "pkey_index": 0, "gpu": None, "methods": ["host memory"]}
    results = json.loads(node.check_output(shlex.join(["python3", "-c", ONE_TARGET, json.dumps(target)])))
    (failure,) = judge({"skipped": None, "results": results})
    assert (failure.id, failure.subject) == ("selftest_failed", "mlx5_0:1")
    assert "planned GID" in failure.remedy


def test_a_busy_host_is_not_tested_and_does_not_pass(node, machine):
    machine.shell(START_JOB)
    done = node.run(COMMAND)
    machine.shell("systemctl stop job && rm /dev/nvidia0")
    outcome = json.loads(done.stdout)
    assert (done.rc, outcome["status"]) == (1, "not_proven")
    assert set(proven(outcome).values()) == {"nothing"}
