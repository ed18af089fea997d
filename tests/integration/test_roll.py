"""Several hosts: the canary, batches, and a mirror that wants a password."""

import json
import re

import pytest

from lab import playbook
from lab.container import START_JOB
from lab.host_tree import HostTree
from lab.packages import BROKEN_DOCA
from lab.playbook import report
from lab.shell import LAB


def statuses(directory, *hosts):
    return [report(directory, host)["status"] for host in hosts]


def has_ofed(container):
    return container.testinfra().package("doca-ofed").is_installed


def test_a_host_that_preflight_refuses_stops_the_roll_before_any_host_changes(containers, tmp_path):
    hosts, inventory = containers("first", "refused", refused={"nvidia_driver_version": "580.1.02"})
    run = playbook.play("site", inventory, cwd=tmp_path, fails=True)
    assert statuses(tmp_path, "first", "refused") == ["not_run", "failed"]
    assert "does not offer nvidia-open 580.1.02" in run.text
    assert run.count("changed") == 0
    assert not any(map(has_ofed, hosts))
    assert "does not offer nvidia-open 580.1.02" in playbook.play("plan", inventory, cwd=tmp_path, fails=True).text
    playbook.play("plan", inventory, "--limit=first", cwd=tmp_path)


def test_neither_a_converged_nor_a_busy_host_counts_as_the_canary(containers, tmp_path):
    broken = {"ofed_version": BROKEN_DOCA}
    hosts, inventory = containers("converged", "busy", "canary", "last", canary=broken, last=broken)
    playbook.play("site", inventory, "--limit=converged", cwd=tmp_path)
    hosts[1].shell(START_JOB)
    run = playbook.play("site", inventory, cwd=tmp_path, rdma_serial=[1, "100%"], fails=True)
    assert statuses(tmp_path, "converged", "busy", "canary", "last") == ["passed", "deferred", "failed", "not_run"]
    assert run.count("changed", "last") == 0


def test_a_playbook_that_imports_site_twice_rolls_twice(containers, tmp_path):
    hosts, inventory = containers("a", "b", "c")
    imports = [
        {"import_playbook": "gpufabric.rdma.site", "vars": {"nccl_net_gdr_level": level}} for level in ("PIX", "PHB")
    ]
    (tmp_path / "twice.yml").write_text(json.dumps(imports))
    run = playbook.play(tmp_path / "twice.yml", inventory, "--tags=nccl", cwd=tmp_path)
    assert [host.shell("grep ^NCCL_NET_GDR /etc/nccl.conf") for host in hosts] == ["NCCL_NET_GDR_LEVEL=PHB\n"] * 3
    assert run.text.count("Rolling update: 2 of 3 hosts done.") == 2


def test_a_second_run_is_refused_until_the_first_has_ended(containers, tmp_path):
    (node,), inventory = containers("node")
    drain = {"rdma_drain_command": "touch /run/draining; sleep infinity", "rdma_resume_command": "true"}
    with playbook.running("site", inventory, cwd=tmp_path, rdma_drain="command", **drain):
        node.wait_until("[ -e /run/draining ]")
        for name in ("site", "remove"):
            run = playbook.play(name, inventory, cwd=tmp_path, rdma_remove_confirm=True, fails=True)
            assert "Another run is changing this host" in run.text
            assert run.count("changed") == 0
    assert playbook.play("site", inventory, "--tags=host_tuning", cwd=tmp_path).count("changed") > 0
    assert not node.testinfra().file("/var/lib/gpufabric.lock").exists


@pytest.mark.parametrize(("bringup", "second"), [(False, "not_run"), (True, "passed")])
def test_in_a_bring_up_a_bad_cable_waits_until_the_end(containers, tmp_path, bringup, second):
    trees = {name: HostTree(tmp_path / name) for name in ("canary", "second")}
    for name, states in {"canary": ["active", "down"], "second": ["active", "active"]}.items():
        for number, state in enumerate(states):
            trees[name].nic(f"mlx5_{number}", trees[name].socket(0), state=state)
    _, inventory = containers("canary", "second", trees=trees)
    variables = {"rdma_bringup": bringup, "rdma_nic_model": "auto", "verify_ignore": "peermem_missing"}
    playbook.play("site", inventory, "--tags", "nccl,verify", cwd=tmp_path, fails=True, **variables)
    assert statuses(tmp_path, "canary", "second") == ["failed", second]


def test_hosts_of_a_batch_do_their_own_work_side_by_side(containers, tmp_path):
    own = {name: {"nccl_settings": {"NCCL_SOCKET_IFNAME": value}} for name, value in (("a", "eth7"), ("b", "eth8"))}
    hosts, inventory = containers("a", "b", **own)
    run = playbook.play("site", inventory, "--tags", "nccl", cwd=tmp_path, rdma_serial=2)
    assert [host.shell("grep -o 'eth[78]' /etc/nccl.conf") for host in hosts] == ["eth7\n", "eth8\n"]
    assert (
        run.starts(
            task="Write nccl.conf, the records of the rails, and the files for other libraries and for containers"
        )
        == 1
    )


def test_a_flaky_mirror_and_a_held_lock_are_waited_out_and_the_password_shows_nowhere(containers, tmp_path):
    (node,), inventory = containers("node")
    node.upload(LAB / "guarded_mirror.py", "/root/mirror.py")
    node.shell("systemd-run python3 /root/mirror.py")
    hold = "import fcntl, os, time; fcntl.lockf(os.open('/var/lib/dpkg/lock-frontend', 1), 2); time.sleep(40)"
    node.shell(f'systemd-run python3 -c "{hold}"')
    mirror = {
        "ofed_mirror": "http://127.0.0.1:8081/doca",
        "rdma_mirror_username": "ops",
        "rdma_mirror_password": "hunter2",
    }
    run = playbook.play("site", inventory, "--diff", "-vvv", "--tags", "ofed", cwd=tmp_path, **mirror)
    assert has_ofed(node)
    assert "FAILED - RETRYING" in run.output
    logs = run.output + node.shell("journalctl --no-pager")
    assert "hunter2" not in logs
    assert "b3BzOmh1bnRlcjI" not in logs
    holders = node.shell("grep -rls hunter2 /etc /var/lib/gpufabric /var/log /tmp | xargs stat -c '%a %n'")
    assert holders == "600 /etc/apt/auth.conf.d/gpufabric-doca.conf\n"
    node.shell("chmod 640 /etc/apt/auth.conf.d/gpufabric-doca.conf")
    playbook.play("site", inventory, "--tags", "ofed", cwd=tmp_path, **mirror)
    playbook.play("remove", inventory, cwd=tmp_path, rdma_remove_confirm=True)
    assert node.shell("grep -rls hunter2 /etc /var /tmp || true") == ""


@pytest.mark.parametrize(
    ("tag", "roles"), [("rdma_fabric", ["ofed", "host_tuning", "peermem", "nccl", "verify"]), ("ofed", ["ofed"])]
)
def test_the_staged_entry_point_under_a_tag(containers, tmp_path, tag, roles):
    _, inventory = containers("node")
    path = tmp_path / "staged.yml"
    path.write_text("- {hosts: all, gather_facts: false, roles: [gpufabric.rdma.rdma_fabric]}")
    run = playbook.play(path, inventory, "--check", "--diff", "--tags", tag, cwd=tmp_path)
    assert re.findall(r": Set (?!rdma_)(\w+)_result\]", run.output) == roles
