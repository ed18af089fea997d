import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import debian, playbook
from lab.guest import Guest, star
from lab.payload import mirror_variables

HOSTS = ("left", "right")
# The nodes' names are not the hosts' names, as on many clusters.
SLURM_CONF = """
ClusterName=lab
SlurmctldHost=left
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
GresTypes=gpu
NodeName=gpu[0-1] NodeHostname=left,right CPUs=2 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""
SETUP = """
set -e
hostname {name} && echo {name} > /etc/hostname
printf '127.0.0.1 localhost\\n192.0.2.10 left\\n192.0.2.11 right\\n' > /etc/hosts
printf %s {key} > /etc/munge/munge.key
echo '{conf}' > /etc/slurm/slurm.conf
echo 'Name=gpu File=/dev/tty[8-9]' > /etc/slurm/gres.conf
echo CgroupPlugin=autodetect > /etc/slurm/cgroup.conf
systemctl restart munge slurmd
[ {name} = right ] || systemctl restart slurmctld
"""


@pytest.fixture(scope="session")
def guests():
    cables, key = star(2), secrets.token_hex(32)
    system = debian.image_with("slurmctld", "slurmd", "slurm-client", "python3-mpi4py", "libpmix-dev")

    def configure(name, guest):
        guest.shell(SETUP.format(name=name, key=key, conf=SLURM_CONF))

    with (
        Guest.running("gpufabric-slurm-left", system=system, number=0, cables=cables[0]) as left,
        Guest.running("gpufabric-slurm-right", system=system, number=1, cables=cables[1]) as right,
    ):
        with ThreadPoolExecutor() as pool:
            list(pool.map(configure, HOSTS, (left, right)))
        left.wait_until("[ $(sinfo --noheader --Node --states=idle --responding | wc -l) = 2 ]")
        yield left, right


@pytest.fixture
def play(guests, tmp_path):
    hosts = {
        name: {
            **guest.connection(),
            "rdma_drain_node": f"gpu{number}",
            "benchmark_address": f"192.0.2.{10 + number}",
        }
        for number, (name, guest) in enumerate(zip(HOSTS, guests))
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"gpu_nodes": {"hosts": hosts, "vars": mirror_variables()}}))
    return lambda name, *options, **variables: playbook.play(name, "hosts.json", *options, cwd=tmp_path, **variables)
