"""`judge_cabling` on what the real ibnetdiscover prints, and its topology.conf in the real slurmctld."""

import pytest

from lab import debian
from lab.infiniband import Fabric
from lab.wiring import Wiring
from plugins.filter.judge_cabling import judge_cabling

SLURM_CONF = """
ClusterName=lab
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=/tmp
TopologyPlugin=topology/tree
NodeName=gpu[01-99],gpu[100-128] NodeAddr=127.0.0.[1-128]
PartitionName=all Nodes=ALL
"""


@pytest.fixture(scope="module")
def fabric():
    wiring = Wiring(hosts=128)
    wiring.swap("gpu03-2", "gpu03-5")
    wiring.swap("gpu40-1", "gpu70-6")
    wiring.modes = {("gpu05-1", 1): "1xHDR", ("gpu06-4", 1): "4xEDR", ("leaf09", 63): "2xHDR"}
    with Fabric.running("discovered", wiring) as running:
        yield running


@pytest.fixture(scope="module")
def judgement(fabric):
    return judge_cabling(fabric.ask("gpu01-0", "ibnetdiscover"))


def test_of_1024_ports_the_planted_faults_are_found_and_only_those(judgement):
    assert sorted((item["id"], item["subject"]) for item in judgement["findings"]) == [
        ("rail_miscabled", "gpu03 mlx5_2, gpu03 mlx5_5"),
        ("rail_miscabled", "gpu40 mlx5_1, gpu70 mlx5_6"),
        ("rate_low", "gpu05 mlx5_1"),
        ("rate_low", "gpu06 mlx5_4"),
        ("rate_low", "leaf09 port 63"),
    ]


def test_slurmctld_takes_the_topology(fabric, judgement, tmp_path):
    machine = fabric.simulator
    debian.install(machine, "slurmctld", "slurm-client")
    for name, text in {"slurm.conf": SLURM_CONF, "topology.conf": judgement["topology_conf"]}.items():
        (tmp_path / name).write_text(text)
        machine.upload(tmp_path / name, f"/etc/slurm/{name}")
    machine.shell("ip address add 192.0.2.1/32 dev lo")  # with none but loopback's, Slurm resolves no name
    machine.shell("systemctl start munge && systemd-run slurmctld -D")
    machine.wait_until("scontrol ping | grep -q UP")
    switches = machine.shell("scontrol show topology").splitlines()
    assert len(switches) == 5
    (second,) = (line for line in switches if "_leaf08 Level=0" in line)
    nodes = machine.shell(f"scontrol show hostnames {second.rpartition('Nodes=')[2]}")
    assert nodes.split() == [f"gpu{number}" for number in range(33, 65)]
    assert "SwitchName=spines Level=1" in switches[4]
