"""A host remembers its GPUs and rails until the operator accepts a change."""

import pytest

from lab import hosts
from lab.hosts import HGX_RAILS, chosen, findings, ids, only, plan, subjects
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.command.main import main


@pytest.fixture(params=["today", "0.1.1"])
def gpus(request, host):
    hosts.hgx(host)
    hosts.provision(host)
    if request.param == "0.1.1":
        host.path(paths.HARDWARE_RECORD).unlink()
    return plan(host).topology.gpus


def boot(host, *options):
    return main(["apply", "--wait", "0", "--root", str(host.root), *options])


def test_a_lost_gpu_outlasts_site_and_a_boot(host, gpus):
    conf = host.path(paths.NCCL_CONF).read_text()
    hosts.unplug(host, gpus[2])
    for rewrite in (hosts.apply, boot, hosts.apply):
        assert (only(host).id, only(host).severity) == ("gpu_missing", "error")
        assert only(host).subject in (gpus[2], "mlx5_4:1")
        rewrite(host)
    assert host.path(paths.NCCL_CONF).read_text() == conf
    boot(host, "--accept-rails")
    assert findings(host) == []
    assert len(chosen(plan(host))) == 7


def test_a_gpu_that_comes_back_is_no_fault(host, gpus):
    directory = host.path(f"/sys/bus/pci/devices/{gpus[2]}").resolve()
    directory.rename(host.root / "away")
    hosts.apply(host)
    (host.root / "away").rename(directory)
    assert findings(host) == []


def test_every_gpu_is_lost(host, gpus):
    hosts.apply(host)
    for gpu in gpus:
        hosts.unplug(host, gpu)
    hosts.apply(host)
    assert subjects(findings(host), "gpu_missing") == gpus
    assert chosen(plan(host)) == HGX_RAILS


def test_a_gpu_at_another_address_is_not_lost(host, gpus):
    hosts.apply(host)
    record = host.path(paths.HARDWARE_RECORD)
    record.write_text(record.read_text().replace(gpus[0], "0000:fe:00.0"))
    assert findings(host) == []


def test_a_rail_that_came_back_as_ethernet(host, gpus):
    host.write("/sys/class/infiniband/mlx5_4/ports/1/link_layer", "Ethernet")
    for rewrite in (hosts.apply, boot):
        rewrite(host)
        (changed,) = (item for item in findings(host) if item.id == "rail_changed")
        assert changed.subject == "mlx5_4:1"
        assert "was InfiniBand, and is now Ethernet" in changed.message
    assert "rail_changed" not in ids(findings(host, rdma_exclude="mlx5_4"))
    hosts.apply(host, rdma_accept_rails=True)
    assert hosts.verdict(host)["passed"]


def test_a_change_of_link_type_that_was_asked_for(host, gpus):
    hosts.apply(host)
    for name in HGX_RAILS:
        host.write(f"/sys/class/infiniband/{name}/ports/1/link_layer", "Ethernet")
    assert ids(findings(host)).count("rail_changed") == 8
    assert "rail_changed" not in ids(findings(host, roce_firmware={"LINK_TYPE_P1": "ETH"}))
    assert "rail_changed" not in ids(findings(host, rdma_nic_model="cx7_roce"))


@pytest.mark.parametrize("text", ["", '{"schema": 1}', '{"schema": 1, "gpus": 8}', '{"schema": 99}'])
def test_a_damaged_record_is_reported_and_kept(host, gpus, text):
    host.write(paths.HARDWARE_RECORD, text)
    hosts.apply(host)
    assert (only(host).id, only(host).subject) == ("unreadable", paths.HARDWARE_RECORD)
    hosts.apply(host, rdma_accept_rails=True)
    assert findings(host) == []


def test_the_declared_number_of_gpus(host, gpus):
    assert findings(host, rdma_expected_gpus=8) == []
    assert only(host, rdma_expected_gpus=9).id == "gpu_missing"


def test_a_host_that_never_had_a_gpu(host):
    hosts.rails(host, [host.socket(0)])
    hosts.provision(host)
    assert (only(host).id, only(host).severity) == ("no_gpu", "warning")
    assert only(host, rdma_expected_gpus=8).id == "gpu_missing"
    assert findings(host, rdma_expected_gpus=0) == []
