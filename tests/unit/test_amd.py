"""Hosts with AMD's GPUs, and with other vendors' NICs."""

import pytest

from lab import amd_hosts, hosts, libraries
from lab.amd_hosts import POLLARA, THOR, build
from lab.steps import step, steps
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.probe.libraries import NOT_LISTED
from plugins.module_utils._gpufabric.selftest.targets import choose_targets, untested
from plugins.module_utils._gpufabric.settings.variables import Settings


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


@pytest.mark.parametrize(
    ("nic", "counter"),
    [
        (THOR, "seq_err_naks_rcvd"),
        (POLLARA, "tx_rdma_ack_timeout"),
        ({"vendor": "8086", "device": "1592"}, "ip4InDiscards"),
    ],
)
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


def test_efas_counters_are_judged_though_it_has_no_rails(host):
    build(host, nic={"vendor": "1d0f", "device": "efa1"})
    assert ("link_errors", "warning") not in found(host)
    host.write("/sys/class/infiniband/mlx5_0/ports/1/hw_counters/retrans_timeout_events", str(10**9))
    assert ("link_errors", "warning") in found(host)


@pytest.mark.parametrize(("built_with_ofed", "findings"), [(True, []), (False, [("peermem_stub", "error")])])
def test_a_driver_that_was_built_before_ofed_fails_though_the_kernel_has_the_symbol(host, built_with_ofed, findings):
    build(host, nic={})
    amd_hosts.without_dmabuf(host)
    amd_hosts.ofed(host)
    amd_hosts.dkms_driver(host, built_with_ofed)
    hosts.apply(host)
    assert found(host) == findings


def test_the_kernels_own_driver_beside_ofed_gets_dmabuf(host):
    build(host, nic={})
    amd_hosts.ofed(host)
    assert "NCCL_DMABUF_ENABLE=1" in hosts.apply(host).conf
    amd_hosts.without_dmabuf(host)
    hosts.apply(host)
    assert found(host) == [("peermem_missing", "error")]


@pytest.mark.parametrize(
    ("fault", "findings", "reached"),
    [("", [], "GPU memory"), ("no_device", ["selftest_failed"] * 2, "host memory only")],
)
def test_the_selftest_reaches_gpu_memory_through_hip(host, tmp_path, fault, findings, reached):
    build(host)
    facts = probe(str(host.root))
    facts["job_needs"]["hip_library"] = str(libraries.build(tmp_path, "verbs", "hip") / "libamdhip64.so.7")
    targets = choose_targets(facts, hosts.plan(host))
    assert [target["methods"] for target in targets] == [["host memory", "DMA-BUF"]] * 2
    results = libraries.selftest(targets, libraries.environment(tmp_path, host, LAB_MOVES_DATA="1", LAB_FAULT=fault))
    checked = verify(facts, Settings(), tested={"skipped": None, "results": results})
    assert [item["id"] for item in checked["findings"]] == findings
    assert [rail["proven"] for rail in checked["summary"]["rails"]] == [reached] * 2


def test_without_hip_only_host_memory_is_tested_and_the_verdict_says_so(host):
    build(host)
    facts = probe(str(host.root))
    assert [target["gpu"] for target in choose_targets(facts, hosts.plan(host))] == [None] * 2
    assert "no HIP library" in next(untested(facts, hosts.plan(host)))
