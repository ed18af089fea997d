"""The verbs half of the self-test, on Soft-RoCE. GPU memory is a stand-in's, and so the host's own."""

import json
import shlex

import pytest

from lab.container import START_JOB
from lab.playbook import finding_ids, report
from plugins.module_utils._gpufabric.checks.selftest import judge
from plugins.plugin_utils._controller.install.archive import archive

COMMAND = "python3 /opt/standin/gpufabric selftest --json"
ONE_TARGET = """
import json, sys
sys.path.insert(0, "/opt/standin/gpufabric")
from _gpufabric.selftest.run import run
print(json.dumps(run([json.loads(sys.argv[1])])))
"""


@pytest.fixture(scope="module", autouse=True)
def standin(machine, tmp_path_factory):
    directory = tmp_path_factory.mktemp("standin")
    (directory / "gpufabric").write_bytes(archive())
    machine.shell("rm -rf /opt/standin")
    machine.upload(directory, "/opt/standin")
    machine.shell("chmod -R a+rX /opt/standin")


def proven(outcome):
    return {rail["name"]: rail["proven"] for rail in outcome["summary"]["rails"]}


def named(outcome, name):
    return [item for item in outcome["findings"] if item["id"] == name]


def test_a_site_that_changes_the_host_tests_it_and_ends_with_no_warning(play, machine, tmp_path):
    machine.shell("rm /etc/nccl.conf")
    play("site")
    assert proven(report(tmp_path, machine.name)) == {"mlx5_0:1": "GPU memory", "mlx5_2:1": "GPU memory"}
    assert finding_ids(tmp_path, machine.name, "error", "warning") == set()


def test_a_failed_test_stays_failed_until_site_has_repeated_it(play, node, machine, tmp_path):
    assert node.run(f"env LAB_FAULT=not_ready {COMMAND}").rc == 1
    play("verify", fails=True)
    assert finding_ids(tmp_path, machine.name, "error") == {"selftest_failed"}
    assert play("site").count("changed") == 0
    assert finding_ids(tmp_path, machine.name, "error") == set()


def test_what_a_job_lacks_is_found_by_asking(node, machine):
    """A profile hides its settings from any pattern, and libibverbs loses the provider of Soft-RoCE."""
    machine.shell(
        "echo 'for key in IB_DISABLE; do export NCCL_$key=1; done' > /etc/profile.d/site.sh &&"
        " echo '* - memlock 64' > /etc/security/limits.d/99-site.conf && mv /etc/libibverbs.d/rxe.driver /root"
    )
    done = node.run(COMMAND.replace("selftest", "check"))
    machine.shell(
        "rm /etc/profile.d/site.sh /etc/security/limits.d/99-site.conf; mv /root/rxe.driver /etc/libibverbs.d"
    )
    errors = {item["id"] for item in json.loads(done.stdout)["findings"] if item["severity"] == "error"}
    assert errors == {"nccl_misconfigured", "memlock_limited", "rdma_device_unusable"}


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
