"""What a job gets from nccl.conf, the login environment and the scheduler's unit together."""

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.hosts import findings, gpu_switches, ids, only, rails
from plugins.module_utils._gpufabric import paths

SLURMD = "/usr/lib/systemd/system/slurmd.service"
SOURCES = {
    "/etc/environment": "{}",
    "/etc/profile.d/nccl.sh": "export {}",
    "/etc/default/slurmd": "{}",
    "/etc/systemd/system/slurmd.service.d/nccl.conf": '[Service]\nEnvironment=LANG=C "{}"',
}


@pytest.fixture
def node(host):
    rails(host, gpu_switches(host, 2), ROCE)
    host.netdev("eno1", address="198.51.100.2/24", default=True)
    hosts.provision(host)
    return host


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize(
    ("harmful", "harmless"),
    [
        ("NCCL_IB_DISABLE=1", "NCCL_IB_DISABLE=0"),
        ("NCCL_NET=Socket", "NCCL_NET=IB"),
        ("NCCL_NET_GDR_LEVEL=LOC", "NCCL_NET_GDR_LEVEL=loc"),
        ("NCCL_NET_GDR_LEVEL=0", "NCCL_NET_GDR_LEVEL=5"),
        ("NCCL_NET_GDR_READ=0", "NCCL_NET_GDR_READ=1"),
        ("NCCL_SOCKET_IFNAME=eth0", "NCCL_SOCKET_IFNAME=eth0,eno"),
        ("NCCL_SOCKET_IFNAME==eno", "NCCL_SOCKET_IFNAME=^docker,lo"),
        ("NCCL_IB_ROCE_VERSION_NUM=1", "NCCL_IB_ROCE_VERSION_NUM=2"),
    ],
)
def test_a_variable_that_spoils_every_job(node, path, harmful, harmless):
    node.write(path, SOURCES[path].format(harmless))
    assert findings(node) == []
    node.write(path, SOURCES[path].format(harmful))
    assert {(item.id, item.subject) for item in findings(node)} == {("nccl_misconfigured", path)}
    assert harmful.partition("=")[0] in findings(node)[0].remedy + findings(node)[0].message


def test_the_last_assignment_wins_and_a_computed_one_is_not_guessed(node):
    node.write("/etc/environment", "NCCL_IB_DISABLE=1")
    node.write("/etc/profile.d/z.sh", "export NCCL_IB_DISABLE=0\nexport NCCL_SOCKET_IFNAME=$(uplink)")
    assert findings(node) == []


def test_what_the_operator_asked_for_only_warns(node):
    hosts.apply(node, nccl_net_gdr_level="LOC")
    assert only(node, nccl_net_gdr_level="LOC").id == "gpudirect_off"
    assert only(node).id == "nccl_misconfigured"


def test_dmabuf_may_be_turned_off_only_beside_peermem(host):
    rails(host, gpu_switches(host, 2))
    hosts.driver(host, stub=True)
    hosts.apply(host)
    host.write("/etc/environment", "NCCL_DMABUF_ENABLE=0")
    assert only(host).id == "nccl_misconfigured"
    hosts.load(host, "nvidia_peermem")
    assert findings(host) == []


def test_the_right_ports_in_the_environment_alone(host):
    hosts.hgx(host)
    hosts.working_stack(host)
    assert only(host).id == "nccl_conf_drift"
    host.write("/etc/environment", f"NCCL_IB_HCA=={','.join(hosts.HGX_RAILS)}")
    assert findings(host) == []


def test_a_file_may_leave_out_uncabled_ports(host):
    (first,) = rails(host, gpu_switches(host, 1))
    host.nic("mlx5_1", first.bus, state="down", pci={"beside": first})
    hosts.working_stack(host)
    host.write(paths.NCCL_CONF, "NCCL_IB_HCA==mlx5_0")
    assert only(host).id == "port_uncabled"


def test_the_schedulers_own_limit_on_locked_memory(node):
    node.write(SLURMD, "[Service]\nLimitMEMLOCK=infinity")
    assert findings(node) == []
    node.write("/etc/systemd/system/slurmd.service.d/limits.conf", "[Service]\nLimitMEMLOCK=64K")
    assert (only(node).id, only(node).subject) == ("memlock_limited", "slurmd")


class TestDistance:
    def build(self, host, bus, **gpu):
        for number in range(2):
            host.gpu(bus, **gpu)
            host.nic(f"mlx5_{number}", bus)
        hosts.provision(host)

    def test_cards_on_root_ports(self, host):
        self.build(host, host.socket(0))
        assert only(host).id == "gpudirect_off"
        assert "nccl_net_gdr_level=PHB" in only(host).remedy
        hosts.apply(host, nccl_net_gdr_level="PHB")
        assert findings(host, nccl_net_gdr_level="PHB") == []

    def test_a_flat_vm_needs_a_topology_file_that_exists(self, host):
        host.write("/sys/class/dmi/id/product_name", "Virtual Machine")
        self.build(host, host.flat_bus())
        host.write("/etc/environment", "NCCL_TOPO_FILE=/opt/topology.xml")
        assert "NCCL_TOPO_FILE" in only(host).remedy
        host.write("/opt/topology.xml", "<system/>")
        assert findings(host) == []

    def test_grace_reaches_its_nics_through_the_cpu(self, host):
        self.build(host, host.socket(0), device="2941")
        assert findings(host) == []
        host.write("/etc/environment", "NCCL_NET_GDR_C2C=0")
        assert only(host).id == "gpudirect_off"

    @pytest.mark.parametrize(("device", "expected"), [("2e12", []), ("2684", ["gpudirect_unsupported"])])
    def test_gpus_that_have_no_gpudirect(self, host, device, expected):
        host.gpu(host.socket(0), device=device, pci_class="030000")
        host.nic("mlx5_0", host.socket(0))
        hosts.ofed(host)
        hosts.driver(host, stub=True)
        hosts.apply(host)
        assert ids(findings(host)) == expected
        assert hosts.verdict(host)["summary"]["gpudirect"] is None


def test_declared_versions(node):
    hosts.package(node, "doca-ofed", "3.1.0-091000")
    assert findings(node, nvidia_driver_version="580.178", ofed_version="3.1.0") == []
    assert only(node, nvidia_driver_version="580.17").id == "driver_mismatch"
    assert only(node, ofed_version="3.3.0").id == "ofed_mismatch"
