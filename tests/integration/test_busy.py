"""Hosts with jobs: deferred, drained, and taken by a job while a run is under way."""

from concurrent.futures import ThreadPoolExecutor

from lab import playbook
from lab.container import START_JOB
from lab.playbook import report

# One package is enough to tell, and a host without a driver then still verifies.
OFED_ONLY = ("--skip-tags=nvidia_driver,peermem,host_tuning", "--extra-vars=verify_ignore=peermem_missing")


def statuses(directory, *hosts):
    return [report(directory, host)["status"] for host in hosts]


def has_ofed(container):
    return container.testinfra().package("doca-ofed").is_installed


def test_a_busy_host_is_deferred_and_the_roll_goes_on(containers, tmp_path):
    (busy, idle), inventory = containers("busy", "idle")
    busy.shell(START_JOB)
    run = playbook.play("site", inventory, *OFED_ONLY, cwd=tmp_path)
    assert statuses(tmp_path, "busy", "idle") == ["deferred", "passed"]
    assert run.count("changed", "busy") == 0
    assert not has_ofed(busy)
    assert has_ofed(idle)


def test_a_job_that_starts_while_another_host_installs_is_seen(containers, tmp_path):
    (first, second), inventory = containers("first", "second")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(playbook.play, "site", inventory, *OFED_ONLY, "--forks=1", cwd=tmp_path, rdma_serial=2)
        first.shell("timeout 300 sh -c 'until [ -e /var/lib/gpufabric/ofed.json ]; do sleep 0.1; done'")
        second.shell(START_JOB)
    assert statuses(tmp_path, "first", "second") == ["passed", "deferred"]
    assert run.result().count("changed", "second") == 0
    assert has_ofed(first)


def test_a_drained_host_is_resumed_only_once_it_verifies(containers, tmp_path):
    (node,), inventory = containers("node")
    node.shell(START_JOB)
    hooks = {
        "rdma_drain": "command",
        "rdma_drain_node": "gpu01",
        "rdma_drain_command": "echo drain $RDMA_NODE >> /root/calls",
        "rdma_resume_command": "echo resume $RDMA_NODE >> /root/calls",
    }
    playbook.play("site", inventory, *OFED_ONLY, cwd=tmp_path, rdma_drain_timeout=3, **hooks)
    assert statuses(tmp_path, "node") == ["deferred"]
    assert node.shell("cat /root/calls") == "drain gpu01\n"
    node.shell("systemd-run --on-active=20 systemctl stop job")
    playbook.play("site", inventory, *OFED_ONLY, cwd=tmp_path, **hooks)
    assert statuses(tmp_path, "node") == ["passed"]
    assert has_ofed(node)
    assert playbook.play("site", inventory, *OFED_ONLY, cwd=tmp_path, **hooks).count("changed") == 0
    assert node.shell("cat /root/calls") == "drain gpu01\ndrain gpu01\nresume gpu01\n"
