"""Hosts with AMD's GPUs, and with other vendors' NICs."""

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.steps import step, steps
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.probe.libraries import NOT_LISTED
from plugins.module_utils._gpufabric.settings.variables import Settings

DMABUF_KERNEL = "CONFIG_PCI_P2PDMA=y\nCONFIG_DMABUF_MOVE_NOTIFY=y"
THOR, POLLARA = {"vendor": "14e4", "device": "1760"}, {"vendor": "1dd8", "device": "1002"}


def build(host, driver="amdgpu", nic=THOR):
    """Return the GPUs' directories."""
    switches = hosts.gpu_switches(host, 2, vendor="1002", device="74a1", pci_class="120000")
    for rail in hosts.rails(host, switches, ROCE, **nic):
        host.link(f"{rail.directory}/driver", "/sys/bus/pci/drivers/bnxt_en")
    hosts.build_tools(host)
    host.write("/etc/security/limits.conf", "* - memlock unlimited")
    host.write("/etc/systemd/system.conf", "[Manager]\nDefaultLimitMEMLOCK=infinity")
    host.write("/proc/kallsyms", "0 T ib_register_client")
    host.write(f"/boot/config-{hosts.KERNEL}", DMABUF_KERNEL)
    host.write("/proc/cmdline", "ro iommu=pt pci=realloc=off,bfsort")
    gpus = [
        str(host.path(f"/sys/bus/pci/devices/{gpu['pci']}").resolve()).removeprefix(str(host.root))
        for gpu in probe(str(host.root))["gpus"]
    ]
    for gpu in gpus:
        host.path(f"{gpu}/driver").unlink(missing_ok=True)
        if driver:
            host.link(f"{gpu}/driver", f"/sys/bus/pci/drivers/{driver}")
            host.files(f"{gpu}/ras", umc_err_count="ue: 0\nce: 41\nde: 0", xgmi_wafl_err_count="ue: 0\nce: 2")
            host.write(f"{gpu}/ras/gpu_vram_bad_pages", "0x00000002 : 0x00001000 : R")
    hosts.apply(host)
    return gpus


def verdict(host, **needs):
    facts = probe(str(host.root))
    facts["job_needs"].update(needs)
    return verify(facts, Settings())


def found(host, **needs):
    return [(item["id"], item["severity"]) for item in verdict(host, **needs)["findings"]]


def test_a_healthy_host_passes_with_its_model_named_and_dmabuf_turned_on(host):
    build(host)
    checked = verdict(host)
    assert (checked["findings"], checked["summary"]["gpus"]) == ([], ["MI300X"] * 2)
    assert "GPU health" not in checked["unchecked"]
    assert all("\nNCCL_DMABUF_ENABLE=1\n" in host.path(f"/etc/{name}.conf").read_text() for name in ("nccl", "rccl"))


def test_with_peer_memory_dmabuf_is_left_off(host):
    build(host)
    host.write("/sys/kernel/mm/memory_peers/amdkfd/version", "1.0")
    assert "DMABUF" not in hosts.apply(host).conf
    assert found(host) == []


def test_a_kernel_with_neither_path_fails(host):
    build(host)
    host.write(f"/boot/config-{hosts.KERNEL}", "# CONFIG_PCI_P2PDMA is not set")
    hosts.apply(host)
    assert found(host) == [("peermem_missing", "error")]


def test_a_host_with_no_driver_fails(host):
    build(host, driver=None)
    assert found(host) == [("driver_missing", "error")]
    assert "GPU health" in verdict(host)["unchecked"]


def test_so_does_one_with_no_kfd(host):
    build(host)
    assert (found(host, has_kfd=True), found(host, has_kfd=False)) == ([], [("driver_missing", "error")])


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("umc_err_count", "ue: 2\nce: 0", "2 uncorrected errors in its umc"),
        ("xgmi_wafl_err_count", "ue: 1\nce: 0", "in its xgmi_wafl"),
        ("gpu_vram_bad_pages", "0x00000002 : 0x00001000 : R\n0x00000003 : 0x00001000 : P", "1 faulty page"),
    ],
)
def test_the_gpu_with_uncorrected_errors_is_named(host, file, text, said):
    _, second = build(host)
    host.write(f"{second}/ras/{file}", text)
    (item,) = verdict(host)["findings"]
    assert (item["id"], item["subject"]) == ("gpu_unhealthy", second.rpartition("/")[2])
    assert said in item["message"]


def test_the_kernel_options_that_amd_requires_are_named(host):
    build(host)
    host.write("/proc/cmdline", "ro iommu=pt pci=realloc")
    host.write("/proc/cpuinfo", "vendor_id\t: GenuineIntel")
    (item,) = verdict(host)["findings"]
    assert "lacks pci=realloc=off pci=bfsort intel_iommu=on," in item["message"]


@pytest.mark.parametrize(("nic", "counter"), [(THOR, "seq_err_naks_rcvd"), (POLLARA, "tx_rdma_ack_timeout")])
@pytest.mark.parametrize(("count", "findings"), [(5, []), (10**9, [("link_errors", "warning")])])
def test_error_counters_are_judged_under_their_vendors_names(host, nic, counter, count, findings):
    build(host, nic=nic)
    host.write(f"/sys/class/infiniband/mlx5_0/ports/1/hw_counters/{counter}", str(count))
    assert found(host) == findings


@pytest.mark.parametrize(
    ("providers", "said"), [(["bnxt_re"], "does not fit the kernel's"), (["mlx5"], "not list it.")]
)
def test_a_provider_that_does_not_fit_the_driver_is_told_from_a_missing_one(host, providers, said):
    build(host)
    (item,) = verdict(host, providers=providers, libraries={"missing": [], "unopened": {"mlx5_1": NOT_LISTED}})[
        "findings"
    ]
    assert said in item["message"]


@pytest.mark.parametrize("variables", [{"roce_qos": True}, {"roce_firmware": {"SRIOV_EN": 1}}])
def test_a_setting_that_cannot_be_made_on_a_nic_is_refused_before_any_change(host, variables):
    build(host, nic=POLLARA)
    for planned in (step(host, "roce", **variables), steps(host, **variables)["roce"]):
        assert "AMD Pensando" in planned.errors[0]
        assert planned.items == []
