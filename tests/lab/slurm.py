"""Guests that run the real Slurm and Open MPI."""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from . import debian, playbook
from .guest import Guest, star
from .payload import mirror_variables, payload
from .shell import LAB

HOSTS = ("left", "right", "third")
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
NodeName=gpu[0-{last}] NodeHostname={names} CPUs=2 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""
SETUP = """
set -e
hostname {name} && echo {name} > /etc/hostname
printf '127.0.0.1 localhost\\n192.0.2.10 left\\n192.0.2.11 right\\n192.0.2.12 third\\n' > /etc/hosts
printf %s {key} > /etc/munge/munge.key
echo '{conf}' > /etc/slurm/slurm.conf
echo 'Name=gpu File=/dev/tty[8-9]' > /etc/slurm/gres.conf
echo CgroupPlugin=autodetect > /etc/slurm/cgroup.conf
systemctl restart munge slurmd
[ {name} != left ] || systemctl restart slurmctld
"""
MPI_SETUP = """
set -e
mv /usr/bin/ib_write_bw /root  # the network scenario measures the rails
printf 'StrictHostKeyChecking no\\nIdentityFile /root/ssh_key\\n' > /etc/ssh/ssh_config.d/lab.conf
printf '%s\\n' pml=ob1 btl=self,tcp btl_tcp_if_include=rail0 oob_tcp_if_include=rail0 \\
    > /etc/openmpi/openmpi-mca-params.conf
"""


@contextmanager
def cluster(count):
    cables, key, names = star(count), secrets.token_hex(32), HOSTS[:count]
    system = debian.image_with("slurmctld", "slurmd", "slurm-client", "python3-mpi4py", "libpmix-dev")
    conf = SLURM_CONF.format(last=count - 1, names=",".join(names))
    with ExitStack() as stack:
        guests = [
            stack.enter_context(Guest.running(f"gpufabric-slurm-{name}", system=system, number=n, cables=cables[n]))
            for n, name in enumerate(names)
        ]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name, guest: guest.shell(SETUP.format(name=name, key=key, conf=conf)), names, guests))
        guests[0].wait_until(f"[ $(sinfo --noheader --Node --states=idle --responding | wc -l) = {count} ]")
        yield guests


def add_mpi(guests):
    for guest in guests:
        guest.upload(LAB / "standins/all_reduce_perf.py", "/usr/local/bin/all_reduce_perf")
        guest.upload(payload() / "ssh_key", "/root/")
        guest.shell(MPI_SETUP)


def player(guests, directory):
    """Return a function that runs a playbook on the guests."""
    hosts = {
        name: {**guest.connection(), "rdma_drain_node": f"gpu{number}", "benchmark_address": f"192.0.2.{10 + number}"}
        for number, (name, guest) in enumerate(zip(HOSTS, guests))
    }
    (directory / "hosts.json").write_text(json.dumps({"gpu_nodes": {"hosts": hosts, "vars": mirror_variables()}}))
    return lambda name, *options, **variables: playbook.play(name, "hosts.json", *options, cwd=directory, **variables)
