"""The real NCCL reads our nccl.conf, and finds its NICs through a stand-in for libibverbs."""

import ctypes.util
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import ANY

import pytest

from lab import hosts, libraries
from lab.host_tree import IB, LL, ROCE, v1_and_v2
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import version_of
from plugins.module_utils._gpufabric.fabric import topology_file
from plugins.module_utils._gpufabric.fabric.partition import index_on
from plugins.module_utils._gpufabric.state.devices import nvidia_gpus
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


def log_of_a_job(host, standins, status=0, **more):
    for file in host.root.glob("id*"):
        file.unlink()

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
            **more,
        )
        argv = [sys.executable, Path(__file__).with_name("rank.py"), str(number), host.root / "id"]
        return subprocess.run(argv, env=variables, capture_output=True, text=True, timeout=120, check=False)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(rank, (0, 1))
    assert (first.returncode, second.returncode) == (status, status), first.stdout[-1500:] + first.stderr
    return first.stdout


def connect(host, standins):
    """The ports that NCCL lists, and each device that it connected with the GID index."""
    (listed,) = nccl_log.parse(log_of_a_job(host, standins))["hcas"].values()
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


def test_a_declared_pair_turns_gpudirect_on_in_a_flat_vm(host, standins, facts):
    gpu = nvidia_gpus(facts)[0]
    if facts["pci"][gpu]["parents"]:
        pytest.skip("this machine's PCI bus is not flat")
    functions = sorted(Path("/sys/bus/pci/devices").glob("*.0"))
    lent = next(path.resolve() for path in functions if (path / "class").read_text()[2:4] in ("01", "02"))
    host.nic("mlx5_0", host.flat_bus())
    hosts.apply(host)
    pairs = [topology_file.Pair([gpu], [lent.name], None, [])]
    host.write(paths.TOPOLOGY, topology_file.render(pairs, facts))
    assert "/GDRDMA" not in log_of_a_job(host, standins, LAB_PCI=str(lent))
    for key, value in {**topology_file.nccl_keys(pairs), "NCCL_TOPO_FILE": host.path(paths.TOPOLOGY)}.items():
        host.append(paths.NCCL_CONF, f"{key}={value}")
    assert "/GDRDMA" in log_of_a_job(host, standins, LAB_PCI=str(lent))


def test_a_partition_by_value_gets_each_ports_own_index(host, standins):
    hosts.rails(host, hosts.gpu_switches(host, 1))
    host.files("/sys/class/infiniband/mlx5_0/ports/1/pkeys", **{"0": "0x7fff", "1": "0x8004", "2": "0x8005"})
    keys = {"NCCL_IB_PKEY_VALUE": "0x5", "NCCL_IB_PKEY": "1"}
    (rail,) = hosts.apply(host, nccl_settings=keys).rails
    log = log_of_a_job(host, standins, LAB_SHOWS_PKEYS="1")
    if version_of(nccl_log.parse_if_any(log)["version"]) < (2, 32):
        pytest.skip("this NCCL is older than NCCL_IB_PKEY_VALUE")
    assert set(re.findall(r"has P_Key index (\d+)", log)) == {str(index_on(rail, keys))} == {"2"}


def test_ports_with_a_rail_and_a_plane_are_found_in_its_log(host, standins):
    hosts.rails(host, hosts.gpu_switches(host, 2))
    hosts.apply(host, nccl_ib_hca="=mlx5_0:1:0:0,mlx5_1:1:1:0")
    assert connect(host, standins)[0] == {"mlx5_0:1", "mlx5_1:1"}


def test_a_healthy_log_has_no_error_and_a_graph_for_more_gpus_stops_the_job(host, standins):
    hosts.rails(host, hosts.gpu_switches(host, 1))
    hosts.apply(host)
    graph = host.path("/graph.xml")
    assert nccl_log.parse(log_of_a_job(host, standins, NCCL_GRAPH_DUMP_FILE=str(graph)))["errors"] == []
    graph.write_text(re.sub(r'<gpu dev="\w+"', '<gpu dev="3"', graph.read_text()))
    assert nccl_log.parse(log_of_a_job(host, standins, status=ANY, NCCL_GRAPH_FILE=str(graph)))["errors"]
