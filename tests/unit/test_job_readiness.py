"""Each way in which a host can stop or slow a job, on a broken host and on its healthy twin."""

import json
import os
import secrets

import pytest

from lab import hosts
from lab.host_tree import IB, ROCE, HostTree, config_space
from lab.hosts import findings, gpu_switches, rails
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.module_utils._gpufabric.snapshot.masking import Mask
from plugins.module_utils._gpufabric.snapshot.take import take_snapshot

DEVICES = "/sys/bus/pci/devices"
NIC = "/sys/class/infiniband/mlx5_1/device"
CLOCK = "/sys/devices/system/cpu/cpu0/cpufreq"


def build(host, layer=IB, count=2, gpu=None, **options):
    """A healthy host that has all the files which the checks read."""
    functions = rails(host, gpu_switches(host, count, **(gpu or {})), layer, **options)
    host.netdev("eno1", address="198.51.100.2/24", default=True)
    host.write("/sys/class/net/eno1/ifindex", 20)
    for number in range(count):
        host.write(f"/sys/class/infiniband_verbs/uverbs{number}/ibdev", f"mlx5_{number}")
        host.write(f"/dev/infiniband/uverbs{number}", "")
    for node in (0, 1):
        host.write(f"/sys/devices/system/node/node{node}/meminfo", f"Node {node} MemTotal: 500000000 kB")
    host.write("/proc/meminfo", "MemTotal: 1000000000 kB")
    host.write("/proc/mounts", "tmpfs /dev/shm tmpfs rw,nosuid,size=500000000k 0 0")
    host.write("/etc/libibverbs.d/mlx5.driver", "driver mlx5")
    host.files(CLOCK, cpuinfo_min_freq=800000, cpuinfo_max_freq=3800000, scaling_max_freq=3800000)
    host.files(CLOCK, scaling_governor="powersave", scaling_driver="intel_pstate")
    host.files(f"{functions[-1].directory}/hwmon/hwmon3", temp1_input=61000, temp1_crit=105000)
    hosts.provision(host)
    return host


def gpu(host, number=1):
    return f"{DEVICES}/{hosts.plan(host).topology.gpus[number]}"


def judged(host, **variables):
    """By id, the severity. A masked snapshot of the host must give the same."""
    settings = normalise(variables)
    masked = Mask(secrets.token_bytes(32)).snapshot(take_snapshot(probe(str(host.root)), settings))
    masked = json.loads(json.dumps(masked))
    found = {item.id: item.severity for item in reversed(findings(host, **variables)) if item.severity != "info"}
    if "_FILE=/opt" not in host.path("/etc/nccl.conf").read_text():  # a snapshot has no graph's text
        in_snapshot = verify(masked["facts"], normalise(masked["variables"]))["findings"]
        assert {item["id"] for item in in_snapshot if item["severity"] != "info"} == set(found)
    return found


def conf(line):
    return lambda host: host.append("/etc/nccl.conf", line)


def profile(text):
    return lambda host: host.write("/etc/profile.d/site.sh", text)


def file(path, text):
    return lambda host: host.write(path, text)


def memlock(kib):
    return file("/etc/security/limits.conf", f"* - memlock {kib}")


def bar1(mib, unused_rows=0):
    rows = ["0x00000000fa000000 0x00000000faffffff 0x0000000000040200", *["0x0 0x0 0x0"] * unused_rows]
    rows.append(f"0x0000383000000000 0x{0x383000000000 + mib * 2**20 - 1:016x} 0x000000000014220c")
    return lambda host: host.write(f"{gpu(host)}/resource", "\n".join(rows))


def graph(gpus):
    def write(host):
        channel = "".join(f'<gpu dev="{number}"/>' for number in range(gpus))
        host.write("/opt/graph.xml", f"<graphs><graph><channel>{channel}</channel></graph></graphs>")
        host.append("/etc/nccl.conf", "NCCL_GRAPH_FILE=/opt/graph.xml")

    return write


def own_conf(line):
    def write(host):
        host.write("/etc/environment", "NCCL_CONF_FILE=/opt/nccl.conf")
        host.write("/opt/nccl.conf", line)

    return write


def link_to_bmc(index):
    def add(host):
        host.netdev("usb0", address="169.254.7.1/24")
        host.write("/sys/class/net/usb0/ifindex", index)

    return add


def iommu(mode):
    return lambda host: host.write(f"{gpu(host)}/iommu_group/type", mode)


def exclusion(answer):
    return lambda host: host.write(
        f"/proc/driver/nvidia/gpus/{gpu(host)[-12:]}/information", f"GPU Excluded:\t {answer}"
    )


def nothing(_host):
    pass


def error(name):
    return {name: "error"}


def warning(name):
    return {name: "warning"}


MISCONFIGURED = error("nccl_misconfigured")
# The healthy twin, the fault, and what is found.
CASES = {
    "no device node": (
        nothing,
        lambda host: host.path("/dev/infiniband/uverbs1").unlink(),
        error("rdma_device_unusable"),
    ),
    "no provider": (
        nothing,
        lambda host: host.path("/etc/libibverbs.d/mlx5.driver").unlink(),
        error("rdma_device_unusable"),
    ),
    "uvm blocked": (
        file("/etc/modprobe.d/site.conf", "blacklist nvidia_uvm\n# install nvidia_uvm /bin/false"),
        file("/etc/modprobe.d/site.conf", "install nvidia-uvm /bin/false"),
        error("driver_missing"),
    ),
    "uvm blocked at boot": (
        file("/proc/cmdline", "ro module_blacklist=nouveau"),
        file("/proc/cmdline", "ro module_blacklist=nouveau,nvidia_uvm"),
        error("driver_missing"),
    ),
    "small shm": (nothing, file("/proc/mounts", "shm /dev/shm tmpfs rw,size=65536k 0 0"), error("shared_memory_small")),
    "64 KiB locked": (memlock(900000000), memlock(64), error("memlock_limited")),
    "an eighth locked": (memlock("unlimited"), memlock(125000000), warning("memlock_limited")),
    "slurmd's limit": (
        file("/etc/systemd/system/slurmd.service", "[Service]\nLimitMEMLOCK=900G"),
        file("/etc/systemd/system/slurmd.service", "[Service]\nLimitMEMLOCK=8M"),
        error("memlock_limited"),
    ),
    "no P2P": (conf("NCCL_P2P_DISABLE=0"), conf("NCCL_P2P_DISABLE=1"), MISCONFIGURED),
    "P2P level": (conf("NCCL_P2P_LEVEL=NVL"), conf("NCCL_P2P_LEVEL=LOC"), MISCONFIGURED),
    "one channel": (conf("NCCL_MAX_NCHANNELS=32"), conf("NCCL_MAX_NCHANNELS=1"), MISCONFIGURED),
    "slow protocol": (conf("NCCL_PROTO=^LL"), conf("NCCL_PROTO=LL"), MISCONFIGURED),
    "tracing": (conf("NCCL_DEBUG=WARN"), conf("NCCL_DEBUG=TRACE"), warning("nccl_misconfigured")),
    "loopback": (conf("NCCL_SOCKET_IFNAME=^lo,docker"), conf("NCCL_SOCKET_IFNAME=lo"), MISCONFIGURED),
    "link to the BMC": (link_to_bmc(30), link_to_bmc(2), warning("nccl_interface_unreachable")),
    "another graph": (graph(2), graph(4), MISCONFIGURED),
    "hidden GPUs": (
        profile("export CUDA_VISIBLE_DEVICES=0,1"),
        profile("export CUDA_VISIBLE_DEVICES=0"),
        MISCONFIGURED,
    ),
    "no GPUs": (profile("CUDA_VISIBLE_DEVICES="), profile("export CUDA_VISIBLE_DEVICES=-1"), MISCONFIGURED),
    "blocking": (profile("export CUDA_LAUNCH_BLOCKING=0"), profile("export CUDA_LAUNCH_BLOCKING=1"), MISCONFIGURED),
    "GPU at x1": (nothing, lambda host: host.write(f"{gpu(host)}/current_link_width", 1), error("pcie_degraded")),
    "GPU at x8": (
        lambda host: host.write(f"{gpu(host)}/current_link_speed", "2.5 GT/s PCIe"),
        lambda host: host.write(f"{gpu(host)}/current_link_width", 8),
        error("pcie_degraded"),
    ),
    "NIC at x8": (nothing, file(f"{NIC}/current_link_width", 8), error("pcie_degraded")),
    "fatal AER": (
        file(f"{NIC}/aer_dev_fatal", "TOTAL_ERR_FATAL 0"),
        file(f"{NIC}/aer_dev_fatal", "TOTAL_ERR_FATAL 1"),
        error("pcie_errors"),
    ),
    "ACS": (nothing, file(f"{NIC}/../config", config_space(0x1D)), error("acs_enabled")),
    "IOMMU": (iommu("identity"), iommu("DMA-FQ"), error("iommu_translating")),
    "small BAR1": (bar1(131072), bar1(256), warning("bar1_small")),
    "small BAR1 after a wide BAR0": (bar1(262144, 1), bar1(256, 1), warning("bar1_small")),
    "excluded GPU": (exclusion("No"), exclusion("Yes"), error("gpu_unusable")),
    "empty socket": (
        nothing,
        file("/sys/devices/system/node/node1/meminfo", "Node 1 MemTotal: 0 kB"),
        error("socket_without_memory"),
    ),
    "capped clock": (nothing, file(f"{CLOCK}/scaling_max_freq", 800000), error("cpu_slowed")),
    "pinned clock": (nothing, file(f"{CLOCK}/scaling_driver", "acpi-cpufreq"), error("cpu_slowed")),
    "hot NIC": (nothing, file(f"{NIC}/hwmon/hwmon3/temp1_input", 106000), error("nic_overheated")),
}


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_found_and_its_twin_passes(tmp_path, name):
    twin, fault, expected = CASES[name]
    for label, change, wanted in (("twin", twin, {}), ("broken", fault, expected)):
        host = build(HostTree(tmp_path / label))
        change(host)
        assert judged(host) == wanted, label


def test_a_file_that_the_environment_names_wins_over_nccl_conf(host):
    own_conf("NCCL_DEBUG=WARN")(build(host))
    assert "error" not in judged(host).values()
    own_conf("NCCL_IB_DISABLE=1")(host)
    assert judged(host)["nccl_misconfigured"] == "error"


def test_what_the_operator_has_declared_is_no_fault(host):
    declared = {"nccl_settings": {"NCCL_P2P_DISABLE": 1, "NCCL_NET_GDR_READ": 0}, "rdma_expected_rate": 200}
    hosts.apply(build(host), **declared)
    host.write(f"{NIC}/../max_link_speed", "16.0 GT/s PCIe")
    host.write(f"{NIC}/../max_link_width", 16)
    host.write(f"{NIC}/current_link_speed", "16.0 GT/s PCIe")
    assert judged(host, **declared) == {}
    assert judged(host, **{**declared, "rdma_expected_rate": None}) == error("pcie_degraded")


def test_a_narrow_link_that_still_carries_its_rail_is_a_warning(host):
    build(host, rate=200).write(f"{NIC}/current_link_width", 8)
    assert judged(host) == warning("pcie_degraded")
    assert judged(host, verify_strict=True) == {**error("pcie_degraded"), **error("unchecked")}
    assert judged(host, verify_strict=True, verify_ignore=["pcie_degraded", "unchecked"]) == {}


def test_every_rail_at_a_fraction_of_its_rate(host):
    assert judged(build(host, rate=10)) == error("rate_unusual")


def test_a_driver_that_is_blocked_or_was_replaced(host):
    build(host)
    facts = probe(str(host.root))
    replaced = {"driver": {**facts["driver"], "installed_version": "580.190.02"}}
    assert hosts.only(host, replaced).id == "gpu_query_failed"
    host.write("/etc/modprobe.d/site.conf", "install nvidia /bin/false")
    assert judged(host) == {}
    host.write("/proc/modules", "")
    host.path("/sys/module/nvidia").rename(host.path("/sys/module/other"))
    assert judged(host) == error("driver_missing")


def test_a_nic_whose_driver_failed_to_probe(host):
    switches = gpu_switches(host, 4)
    rails(host, switches[:3])
    card = host.card(switches[3], "15b3", "1021", "020700")
    hosts.provision(host)
    assert judged(host) == {**error("rail_missing"), **warning("gpudirect_off")}
    assert judged(host, rdma_exclude=[card.address]) == warning("gpudirect_off")


@pytest.mark.parametrize(("present", "unbound", "expected"), [(4, 0, {}), (3, 0, "error"), (4, 1, "error")])
def test_a_board_needs_all_its_nvswitches(host, present, unbound, expected):
    build(host, count=8)
    for number in range(present):
        switch = host.card(host.socket(0), "10de", "22a3", "068000")
        if number >= unbound:
            host.link(f"{switch.directory}/driver", "/sys/bus/pci/drivers/nvidia-nvswitch")
    assert judged(host) == (expected and error("nvswitch_missing"))


@pytest.mark.parametrize(("mode", "expected"), [("802.3ad 4", error), ("active-backup 1", warning)])
def test_a_bond_that_has_lost_a_member(host, mode, expected):
    build(host, ROCE, count=1, netdev="eth0")
    host.netdev("eth1")
    host.netdev("bond0", kind="bond", on=["eth0", "eth1"])
    host.write("/sys/class/net/bond0/bonding/mode", mode)
    assert judged(host) == {}
    host.write("/sys/class/net/eth1/operstate", "down")
    assert judged(host) == expected("rail_degraded")


def test_a_carrier_that_flaps(host):
    build(host, ROCE, count=1, netdev="eth0").write("/sys/class/net/eth0/carrier_down_count", 6)
    assert judged(host) == {}
    host.write("/sys/class/net/eth0/carrier_down_count", 60)
    assert judged(host) == error("link_flapping")


def test_a_routed_rail_without_its_route(host):
    build(host, ROCE, odd={n: {"address": f"192.0.2.{n * 2}/31", "netdev": f"eth{n}"} for n in range(2)})
    assert judged(host) == {}  # as between two hosts with no switch
    host.append("/proc/net/route", "eth0\t000200C0\t010200C0\t0003\t0\t0\t0\t00FFFFFF")
    assert judged(host) == error("route_missing")
    host.append("/proc/net/route", "eth1\t000200C0\t030200C0\t0003\t0\t0\t1\t00FFFFFF")
    assert judged(host) == {}


def test_the_management_devices_of_xdr_cards_are_no_rails(host):
    functions = rails(host, gpu_switches(host, 2), device="1023", rate=800)
    for number, function in enumerate(functions):
        host.write(f"/sys/class/infiniband_verbs/uverbs{number}/ibdev", f"mlx5_{number}")
        directory = f"{function.directory}/infiniband/smi{number}"
        host.link(f"{directory}/device", function.directory)
        host.link(f"/sys/class/infiniband/smi{number}", directory)
        for plane in range(1, 5):
            host.files(f"{directory}/ports/{plane}", state="4: ACTIVE", link_layer=IB, rate="200 Gb/sec (4X)")
    hosts.provision(host)
    assert hosts.chosen(hosts.plan(host)) == ["mlx5_0", "mlx5_1"]
    assert judged(host) == {}


def test_a_display_card_beside_the_gpus(host):
    host.gpu(host.socket(0), device="1fb2", pci_class="030000")
    assert judged(build(host, count=4)) == {}


def test_planes_with_a_prefix_each(host):
    build(host, count=3, odd={2: {"gids": [("fec0:0:0:1::7", 1)]}})
    assert judged(host) == error("subnet_mismatch")
    host.append("/etc/nccl.conf", "NCCL_CROSS_NIC=0")
    assert judged(host) == {}


def test_a_partition_that_is_named_by_its_value(host):
    build(host)
    for number in range(2):
        host.files(f"/sys/class/infiniband/mlx5_{number}/ports/1/pkeys", **{"0": "0x7fff", "1": "0x8005"})
    assert judged(host) == error("pkey_limited")
    assert "as 0x8005" in findings(host, nccl_ib_partition=8005)[0].remedy
    hosts.apply(host, nccl_settings={"NCCL_IB_PKEY_VALUE": "0x8005"})
    assert judged(host) == {}
    hosts.apply(host, nccl_ib_partition="0x5", rdma_libraries=["ucx", "nvshmem", "mooncake"])
    written = host.path("/etc/gpufabric/libraries.env").read_text() + host.path("/etc/ucx/ucx.conf").read_text()
    assert {"NVSHMEM_IB_PKEY_INDEX=1", "MC_PKEY_INDEX=1", "UCX_IB_PKEY=0x5"} <= set(written.split())


def test_an_older_nccl_does_not_see_peermem(host):
    build(host).write("/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX Kernel Module  {hosts.DRIVER}  R")
    assert judged(host) == warning("gpudirect_off")
    assert judged(host, nccl_min_version="2.23") == {}
    host.write("/sys/kernel/mm/memory_peers/nv_mem/version", "1")
    assert judged(host) == {}


def test_an_older_nccl_takes_no_nic_on_grace_for_near(host):
    host.gpu(host.socket(0), device="2342")
    rails(host, [host.socket(0)] * 2)
    hosts.provision(host)
    assert "nccl_net_gdr_level" in hosts.only(host, nccl_min_version="2.23").remedy
    assert judged(host, nccl_min_version="2.27") == {}


def test_rccl_needs_a_path_to_gpu_memory_and_its_own_file(host):
    build(host, gpu={"vendor": "1002", "device": "740f"}).write("/proc/kallsyms", "0 T ib_register_client")
    host.link(f"{gpu(host, 0)}/driver", "/sys/bus/pci/drivers/amdgpu")
    host.link(f"{gpu(host, 1)}/driver", "/sys/bus/pci/drivers/amdgpu")
    assert judged(host) == error("peermem_missing")
    host.write("/sys/kernel/mm/memory_peers/amdkfd/version", "1.0")
    assert judged(host) == {}
    host.nic("mlx5_9", host.socket(0), ROCE, device="101d", address="203.0.113.2/24")
    host.write("/etc/nccl.conf", "NCCL_IB_HCA=mlx5_0,mlx5_1")
    host.path("/etc/rccl.conf").unlink()
    assert hosts.subjects(findings(host), "nccl_conf_drift") == ["/etc/rccl.conf"]


def test_data_direct_needs_the_gpus_iommu_group(host):
    build(host, count=1)
    function = host.card(host.socket(0), "15b3", "2100", "080100")
    os.symlink("../7", host.path(f"{gpu(host, 0)}/iommu_group"))
    os.symlink("../7", host.path(f"{function.directory}/iommu_group"))
    assert judged(host) == {}
    host.path(f"{function.directory}/iommu_group").unlink()
    os.symlink("../8", host.path(f"{function.directory}/iommu_group"))
    assert judged(host) == error("data_direct_unusable")


def test_a_mistyped_exclusion_is_still_named_on_a_provisioned_host(host):
    assert judged(build(host), rdma_exclude=["0"]) == warning("exclude_unmatched")
    with pytest.raises(ValueError, match="in quotes"):
        normalise({"rdma_exclude": [1080.0]})
