"""Debian 13's real slurmd and slurmctld read the files that verify writes."""

import pytest

from lab import debian, hosts, nvidia_smi
from lab.container import Container
from lab.host_tree import HostTree
from lab.image import System
from lab.shell import run
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.plugin_utils._controller.reports import slurm

CONF = """
ClusterName=lab
SlurmctldHost=localhost
AuthType=auth/slurm
CredType=cred/slurm
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
TopologyPlugin=topology/block
Include nodes.conf
PartitionName=all Nodes=ALL Default=YES
"""
START = """
set -e
cd /etc/slurm && cp topology-block.conf topology.conf && echo CgroupPlugin=disabled > cgroup.conf
head -c 1024 /dev/urandom > slurm.key && chmod 600 slurm.key
printf '127.0.0.1 localhost gpu01 gpu02 gpu03 gpu04\\n' > /etc/hosts
systemd-run --unit lab-controller slurmctld -D && systemd-run --unit lab-node slurmd -D -N gpu01
"""


@pytest.fixture(scope="module")
def machine():
    container = Container("gpufabric-slurm-files", System("trixie"))
    container.create(options=[f"--device=/dev/null:/dev/nvidia{number}" for number in range(4)])
    # Slurm resolves no name on a host that has only loopback addresses.
    run("nsenter", "--net", f"--target={container.process()}", "ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    debian.install(container, "slurmctld", "slurmd", "slurm-client", sources=debian.TRIXIE)
    yield container
    container.destroy()


def summary(root, rack, **facts):
    host = HostTree(root, root.name)
    hosts.rails(host, hosts.gpu_switches(host, 4, device="2941"))
    host.write("/proc/meminfo", "MemTotal: 4194304 kB")
    live = nvidia_smi.query(root / "tools", {gpu: {} for gpu in hosts.plan(host).topology.gpus})
    return hosts.verdict(host, {**live, **facts}, nvidia_driver_imex_group=rack)["summary"]


def test_the_node_line_agrees_with_what_slurmd_finds_on_this_machine(machine, tmp_path):
    node = summary(tmp_path / "gpu01", "rack1", numa_nodes=probe(gpu_health=False, login_shell=False)["numa_nodes"])[
        "slurm"
    ]
    found = dict(word.split("=") for word in machine.shell("slurmd -C").splitlines()[0].split())
    assert [node["sockets"], node["cores_per_socket"], node["threads_per_core"]] == [
        int(found[key]) for key in ("SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")
    ]
    assert 0.9 * int(found["RealMemory"]) < node["memory_mib"] <= int(found["RealMemory"])


def test_the_daemons_accept_the_nodes_the_gpus_and_the_blocks(machine, tmp_path):
    summaries = {f"gpu0{n}": summary(tmp_path / f"gpu0{n}", f"rack{(n + 1) // 2}") for n in range(1, 5)}
    for name, text in {**slurm.documents(summaries), "slurm.conf": CONF}.items():
        (tmp_path / name).write_text(text)
        machine.upload(tmp_path / name, "/etc/slurm/")
    machine.shell(START)
    idle = "timeout 20 sh -c 'until sinfo --noheader --nodes gpu01 --format %t | grep -qx idle; do sleep 1; done'"
    machine.shell(f"{idle} || {{ journalctl -u lab-controller -u lab-node -o cat; false; }}")
    assert "Gres=gpu:gb200:4(S:0-1)" in machine.shell("scontrol show node gpu01")
    assert "Nodes=gpu[03-04]" in machine.shell("scontrol show topology | grep rack2")
    assert machine.shell("srun --nodelist gpu01 --gpus 2 printenv CUDA_VISIBLE_DEVICES").count(",") == 1
