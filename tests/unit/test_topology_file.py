"""NCCL's topology file for a flat VM, from a declared pairing."""

from xml.etree import ElementTree

import pytest

from lab import steps
from lab.hosts import apply, chosen, conf_keys, findings, only, plan, provision
from plugins.filter.gpu_nic_map import gpu_nic_map
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.fabric import topology_file
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import FABRIC_VARIABLES, as_typed, normalise
from plugins.plugin_utils._controller.run.preflight import preflight

GPUS, NICS = ["0000:01:00.0", "0000:02:00.0"], ["0000:03:00.0", "0000:04:00.0"]
CROSSED = {
    "nccl_topology_pairs": [
        {"gpu": GPUS[0], "nic": "mlx5_1", "numa_node": 0},
        {"gpu": "02:00.0", "nic": NICS[0], "numa_node": 1},
    ]
}


@pytest.fixture(autouse=True)
def flat(host):
    for _ in GPUS:
        host.gpu(host.flat_bus())
    for number in range(len(NICS)):
        host.nic(f"mlx5_{number}", host.flat_bus(), device="101e")


def test_each_pair_gets_a_switch_and_gpudirect_is_no_longer_off(host):
    provision(host)
    assert only(host).id == "gpudirect_off"
    assert conf_keys(apply(host, **CROSSED))["NCCL_TOPO_FILE"] == paths.TOPOLOGY
    system = ElementTree.parse(host.path(paths.TOPOLOGY)).getroot()
    assert (system.tag, system.get("version")) == ("system", "1")
    placed = {cpu.get("numaid"): [device.get("busid") for device in cpu.findall("pci/pci")] for cpu in system}
    assert placed == {"0": [GPUS[0], NICS[1]], "1": [GPUS[1], NICS[0]]}
    assert findings(host, **CROSSED) == []
    assert "NCCL_TOPO_FILE" not in conf_keys(apply(host))
    assert not host.path(paths.TOPOLOGY).exists()


def test_the_pairs_also_choose_the_rails_and_the_nearest_nics(host):
    host.nic("mlx5_2", host.flat_bus(), device="101e")
    assert chosen(plan(host, **CROSSED)) == ["mlx5_0", "mlx5_1"]
    assert gpu_nic_map(probe(str(host.root)), **CROSSED) == {"0": "mlx5_1", "1": "mlx5_0"}


def test_a_nic_is_named_as_nccl_knows_it(host):
    pairs = [topology_file.Pair([GPUS[0]], ["0000:00:05.1"], None, [])]
    assert 'busid="0000:00:05.0"' in topology_file.render(pairs, probe(str(host.root)))
    assert topology_file.nccl_keys(pairs)["NCCL_IB_MERGE_VFS"] == "0"
    assert "NCCL_IB_MERGE_VFS" not in conf_keys(plan(host, **CROSSED))


def test_the_pairs_survive_the_hosts_settings_file():
    assert normalise(as_typed(normalise(CROSSED), FABRIC_VARIABLES)) == normalise(CROSSED)


def test_it_is_mounted_wherever_nccl_conf_is(host):
    apply(host, **CROSSED, rdma_containers=["podman"])
    assert f"{paths.TOPOLOGY}:{paths.TOPOLOGY}\n" in host.path(paths.PODMAN_MOUNTS).read_text()


def test_a_lost_file_fails_the_host(host):
    provision(host, **CROSSED)
    host.path(paths.TOPOLOGY).unlink()
    assert (only(host, **CROSSED).id, only(host, **CROSSED).subject) == ("nccl_conf_drift", paths.TOPOLOGY)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (paths.NCCL_CONF, "NCCL_TOPO_FILE=/opt/provider/topo.xml"),
        ("/etc/environment", "NCCL_TOPO_FILE=/opt/provider/topo.xml"),
        (paths.DEFAULT_TOPOLOGY, "<system/>"),
    ],
)
def test_a_providers_file_is_left_alone(host, path, content):
    host.write("/opt/provider/topo.xml", "<system/>")
    host.write(path, content)
    provision(host, **CROSSED)
    assert content in host.path(path).read_text()
    assert paths.TOPOLOGY not in host.path(paths.NCCL_CONF).read_text()
    assert (only(host, **CROSSED).id, only(host, **CROSSED).severity) == ("topology_provided", "info")


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"gpu": GPUS[1], "nic": "mlx5_9"}, "names mlx5_9, but the host has no such"),
        ({"gpu": GPUS[1], "nic": "mlx5_0"}, f"names {NICS[0]}, but that card stands in two entries"),
        ({"gpu": GPUS[1], "nic": "mlx5_1", "numa_node": 7}, "names 7, but the host has no such NUMA node"),
    ],
)
def test_a_pairing_that_does_not_fit_the_host_writes_nothing(host, second, cause):
    planned = steps.step(host, "nccl", nccl_topology_pairs=[{"gpu": GPUS[0], "nic": "mlx5_0"}, second])
    assert cause in planned.errors[0]
    assert planned.items == []


def test_an_unknown_gpu_stops_preflight(host):
    with pytest.raises(InputError, match=f"but the GPUs are at {GPUS[0]}"):
        preflight(steps.as_host(host, nccl_topology_pairs=[{"gpu": "99:00.0", "nic": "mlx5_0"}]), tags=["nccl"])
