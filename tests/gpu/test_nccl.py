"""The real NCCL reads our nccl.conf, and finds its NICs through a stand-in for libibverbs."""

import ctypes.util
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import hosts, libraries
from lab.host_tree import IB, LL, ROCE, v1_and_v2
from plugins.plugin_utils._controller.parsers import nccl_log


def with_two_addresses(host):
    tables = {n: {"gids": v1_and_v2(LL, f"198.51.100.{n + 2}", f"192.0.2.{n * 16 + 2}")} for n in range(8)}
    hosts.rails(host, hosts.gpu_switches(host), ROCE, odd=tables)


def with_ipv6(host):
    hosts.rails(host, hosts.gpu_switches(host), ROCE, odd={n: {"address": f"fd02:{n}::1/64"} for n in range(8)})


HOSTS = {
    "InfiniBand": (lambda host: hosts.hgx(host, IB), {}),
    "RoCE": (lambda host: hosts.hgx(host, ROCE), {}),
    "IPv6": (with_ipv6, {}),
    "two addresses": (with_two_addresses, {"rdma_fabric_subnets": "192.0.2.0/24"}),
}


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    if not ctypes.util.find_library("nccl"):
        pytest.skip("libnccl is not installed")
    if Path("/etc/nccl.conf").exists():
        pytest.skip("NCCL would also read this machine's own /etc/nccl.conf")
    return libraries.build(tmp_path_factory.mktemp("libraries"), "verbs", "sysfs")


def connect(host, standins):
    """The ports that NCCL lists, and each device that it connected with the GID index."""

    def rank(number):
        variables = libraries.environment(
            standins,
            host,
            LD_PRELOAD=str(standins / "sysfs.so"),
            NCCL_CONF_FILE=str(host.path("/etc/nccl.conf")),
            NCCL_HOSTID=f"host{number}",  # so that two ranks on one GPU count as two hosts
            NCCL_RUNTIME_CONNECT="0",
            NCCL_GIN_TYPE="2",
            NCCL_NET_MERGE_LEVEL="LOC",  # or it takes NICs that are on no bus for ports of one card
            NCCL_SOCKET_IFNAME="lo",
            NCCL_NET_PLUGIN="none",
            NCCL_RAS_ENABLE="0",
            NCCL_DEBUG="INFO",
        )
        argv = [sys.executable, Path(__file__).with_name("rank.py"), str(number), host.root / "id"]
        return subprocess.run(argv, env=variables, capture_output=True, text=True, timeout=120, check=False)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(rank, (0, 1))
    assert (first.returncode, second.returncode) == (0, 0), first.stdout[-1500:] + first.stderr
    (listed,) = nccl_log.parse(first.stdout)["hcas"].values()
    return set(listed), libraries.connections(host)


def planned_connections(planned):
    targets = planned.gids.targets
    return {(port.device, targets[port].index if port in targets else -1) for port in planned.rails}


@pytest.mark.parametrize("kind", HOSTS)
def test_nccl_takes_the_planned_ports_and_gids(host, standins, kind):
    build, variables = HOSTS[kind]
    build(host)
    planned = hosts.apply(host, **variables)
    listed, connected = connect(host, standins)
    assert listed == {port.name for port in planned.rails}
    assert connected
    assert connected <= planned_connections(planned)


def test_without_the_file_it_takes_a_wrong_gid(host, standins):
    with_two_addresses(host)
    planned = hosts.plan(host, rdma_fabric_subnets="192.0.2.0/24")
    _, connected = connect(host, standins)
    assert connected
    assert not connected & planned_connections(planned)
