"""One simulated fabric's story in order, from cabled racks to partitions, with real OpenSM."""

import pytest

from lab import playbook
from lab.infiniband import PRELOAD, Fabric
from lab.playbook import finding_ids, report
from lab.wiring import Wiring

GROUPS = {"subnet_managers": ["gpu01", "gpu02"], "red": ["gpu01", "gpu03"], "blue": ["gpu02", "gpu04"]}
PARTITIONS = [{"name": "red", "pkey": "0x10", "group": "red"}, {"name": "blue", "pkey": "0x20", "group": "blue"}]
MANAGERS = "systemctl list-units --plain --no-legend --state=active '*opensm*'"


@pytest.fixture(scope="module")
def fabric():
    wiring = Wiring(hosts=4, rails=3)
    wiring.swap("gpu03-1", "gpu03-2")
    with Fabric.running("infiniband", wiring) as running:
        running.add_hosts()
        yield running


@pytest.fixture
def play(fabric, tmp_path):
    def run(name, *options, **variables):
        return playbook.play(name, fabric.inventory(**GROUPS), *options, cwd=tmp_path, **variables)

    return run


def master(fabric):
    return fabric.ask("gpu04-0", "sminfo")


def guid(fabric, adapter):
    return f"guid {fabric.wiring.guids[adapter] + 1:#x},"


def has_path(fabric, source, target):
    lids = [
        fabric.ask(end, "smpquery -D portinfo 0 | grep ^Lid:").strip().rpartition(".")[2] for end in (source, target)
    ]
    return "PathRecord" in fabric.ask(source, f"saquery --src-to-dst {':'.join(lids)} || true")


def test_with_no_manager_the_ports_initialize_and_the_swap_is_named_already(play, tmp_path):
    run = play("verify", fails=True, rdma_link_timeout=0)
    assert {rail["state"] for rail in report(tmp_path, "gpu01")["summary"]["rails"]} == {"INIT"}
    assert "gpu03 mlx5_1:1 is on leaf02 port 3 and belongs on leaf01" in run.text
    assert [host for host in GROUPS["red"] + GROUPS["blue"] if "rail_miscabled" in finding_ids(tmp_path, host)] == [
        "gpu03"
    ]


def test_a_manager_that_is_there_is_left_alone(play, fabric):
    theirs = fabric.hosts["gpu04"]
    theirs.shell(
        "apt-get -qy --no-install-recommends install opensm && systemctl disable --now opensm && systemd-run"
        f" --unit=theirs --working-directory=/tmp -E SIM_HOST=gpu04-1 -E LD_PRELOAD={PRELOAD} opensm --priority 1"
    )
    theirs.wait_until("sminfo -C mlx5_0 | grep -q MASTER")
    run = play("infiniband", fails=True)
    assert "has a manager already" in run.text
    assert not fabric.hosts["gpu01"].testinfra().package("opensm").is_installed
    assert guid(fabric, "gpu04-1") in master(fabric)


def test_told_to_it_takes_over_and_only_the_swap_is_left(play, fabric, tmp_path):
    play("infiniband", fails=True, subnet_manager_take_over=True)
    fabric.hosts["gpu04"].wait_until("sminfo -C mlx5_0 | grep -q 'priority 14'")
    fabric.hosts["gpu04"].shell("systemctl stop theirs")
    assert guid(fabric, "gpu01-0") in master(fabric)
    assert "STANDBY" in fabric.ask("gpu02-0", "sminfo -D 0")
    assert fabric.hosts["gpu01"].shell(MANAGERS).count("\n") == 1
    errors = {host: finding_ids(tmp_path, host, "error") for host in fabric.hosts}
    assert errors == {"gpu01": set(), "gpu02": set(), "gpu03": {"rail_miscabled"}, "gpu04": set()}
    assert len((tmp_path / "rdma-output/cables.csv").read_text().splitlines()) == 3
    assert fabric.hosts["gpu03"].shell("cat /sys/class/infiniband/mlx5_2/node_desc") == "gpu03 mlx5_2"


def test_recabled_ports_go_from_initializing_to_active_and_nothing_changes(play, fabric, tmp_path):
    fabric.hosts["gpu01"].shell("systemctl kill --signal=STOP 'gpufabric-opensm-*'")
    fabric.swap("gpu03-1", "gpu03-2")
    assert "Initialize" in fabric.ask("gpu03-1", "smpquery -D portinfo 0")
    fabric.hosts["gpu01"].shell("systemctl kill --signal=CONT 'gpufabric-opensm-*'")
    assert play("infiniband").count("changed") == 0
    assert {rail["state"] for rail in report(tmp_path, "gpu03")["summary"]["rails"]} == {"ACTIVE"}


def test_a_partition_holds_and_the_master_stays_up(play, fabric):
    process = "systemctl show --value --property=MainPID 'gpufabric-opensm-*'"
    before = fabric.hosts["gpu01"].shell(process)
    assert has_path(fabric, "gpu03-1", "gpu04-1")
    run = play("infiniband", subnet_manager_partitions=PARTITIONS)
    assert "0x8010" in fabric.ask("gpu03-1", "smpquery -D pkeys 0")
    assert has_path(fabric, "gpu03-1", "gpu01-1")
    assert not has_path(fabric, "gpu03-1", "gpu04-1")
    assert "NCCL_IB_PKEY=0\n" in fabric.hosts["gpu04"].shell("cat /etc/nccl.conf")
    assert fabric.hosts["gpu01"].shell(process) == before
    assert run.starts(task="Have a running OpenSM read the partitions") == 2, "the managers went together"


def test_a_run_on_the_managers_alone_keeps_the_other_hosts_in_their_partitions(play):
    assert play("infiniband", "--limit=subnet_managers", subnet_manager_partitions=PARTITIONS).count("changed") == 0


def test_the_standby_takes_over_with_the_partitions(fabric):
    fabric.hosts["gpu01"].shell("systemctl stop 'gpufabric-opensm-*'")
    fabric.hosts["gpu04"].wait_until("sminfo -C mlx5_0 | grep -q 'priority 13 state 3'", seconds=240)
    assert has_path(fabric, "gpu03-1", "gpu01-1")
    assert not has_path(fabric, "gpu03-1", "gpu04-1")


def test_with_both_dead_the_ports_stay_active_and_verify_says_so(play, fabric, tmp_path):
    fabric.hosts["gpu02"].shell("systemctl kill --signal=STOP 'gpufabric-opensm-*'")
    play("verify", "--limit=gpu03", subnet_manager_partitions=PARTITIONS)
    fabric.hosts["gpu02"].shell("systemctl kill --signal=CONT 'gpufabric-opensm-*'")
    assert {rail["state"] for rail in report(tmp_path, "gpu03")["summary"]["rails"]} == {"ACTIVE"}
    assert "subnet_manager_down" in finding_ids(tmp_path, "gpu03")


def test_remove_takes_a_manager_away(play, fabric):
    play("remove", "--limit=gpu02", rdma_remove_confirm=True)
    host = fabric.hosts["gpu02"]
    assert host.shell(MANAGERS) == ""
    assert not host.testinfra().package("opensm").is_installed
    assert host.shell("find /etc -type f -path '*gpufabric*' ! -name lab.conf") == ""
