from xml.etree import ElementTree

import pytest

from lab import hosts, playbook
from lab.host_tree import ROCE


def healthy(fleet, name, **rail_options):
    host = fleet.add(name)
    hosts.hgx(host, ROCE, **rail_options)
    hosts.working_stack(host)
    hosts.apply(host)
    return host


def test_every_host_gets_a_report_and_only_errors_fail_one(fleet):
    healthy(fleet, "good")
    healthy(fleet, "also-good")
    healthy(fleet, "small-frames", mtu=1500)
    healthy(fleet, "unplugged").files("/sys/class/infiniband/mlx5_3/ports/1", state="1: DOWN", phys_state="2: Polling")
    fleet.add("away", ansible_connection="ssh", ansible_ssh_args="-oProxyCommand=false")
    run = fleet.play("verify", fails=True)
    assert {name: fleet.findings(name, "error") for name in fleet.hosts} == {
        "good": set(),
        "also-good": set(),
        "small-frames": {"mtu_mismatch"},
        "unplugged": {"port_down"},
        "away": {"host_unreachable"},
    }
    assert [run.count("failed", name) for name in fleet.hosts] == [0, 0, 1, 1, 1]
    assert "unplugged FAILED 7/8 peermem" in run.text
    suite = ElementTree.parse(fleet.output / "junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["5", "2", "1"]
    assert suite.find("testcase[@name='unplugged']/failure").get("message") == "port_down"
    assert "2 of 5 hosts passed" in (fleet.output / "report.html").read_text()
    report = fleet.document("unplugged", "report.json")
    assert report["schema"] == 1
    assert report["host"] == "unplugged"
    assert list(report["findings"][0]) == ["id", "severity", "subject", "message", "remedy", "ports"]


def test_a_waived_error_stays_in_sight_and_fails_nothing(fleet):
    healthy(fleet, "node", odd={2: {"rate": 200}})
    fleet.play("verify", "--limit", "node", verify_ignore="rate_low")
    assert "rate_low" in fleet.findings("node", "info")


@pytest.mark.parametrize("masked", [False, True])
def test_a_snapshot_plans_and_verifies_as_its_host_does(fleet, masked):
    healthy(fleet, "secret-name", odd={2: {"rate": 200}})
    fleet.play("snapshot", rdma_snapshot_mask=masked, nccl_ib_gid_index="pin")
    saved = fleet.output / "secret-name/snapshot.json"
    assert ("secret-name" in saved.read_text()) == (not masked)
    assert ("192.0.2.16/28" in saved.read_text()) == (not masked)
    fleet.hosts = {"laptop": {"rdma_snapshot": str(saved.relative_to(fleet.directory))}}
    fleet.play("plan")
    assert fleet.conf("laptop")[1:] == ["NCCL_IB_GID_INDEX=3"]
    fleet.play("verify", fails=True)
    assert fleet.findings("laptop", "error") == {"rate_low"}


@pytest.mark.parametrize(
    ("name", "options"), [("verify", []), ("site", []), ("verify", ["-e", "rdma_hosts=login", "-l", "gpus"])]
)
def test_a_run_with_no_host_fails(tmp_path, name, options):
    (tmp_path / "hosts.ini").write_text("[gpus]\ngpu01\n[login]\nlogin01\n")
    assert "-e rdma_hosts=GROUP" in playbook.play(name, tmp_path / "hosts.ini", *options, cwd=tmp_path, fails=True).text
