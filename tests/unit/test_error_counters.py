"""Counters are judged by their growth, so that a flapping link fails and an old error does not."""

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.hosts import findings, only
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.command.main import main
from plugins.module_utils._gpufabric.probe.host import probe

PORT = "/sys/class/infiniband/mlx5_1/ports/1"


@pytest.fixture(autouse=True)
def functions(host):
    made = hosts.rails(host, hosts.gpu_switches(host, 2), ROCE)
    hosts.provision(host)
    host.write("/proc/sys/kernel/random/boot_id", "first")
    at(host, 1)
    return made


def at(host, hours, **counters):
    host.write("/proc/uptime", f"{hours * 3600:.2f} 0.00")
    host.files(f"{PORT}/counters", **counters)


def check(host, *options):
    return main(["check", "--root", str(host.root), *options])


def test_one_old_error_is_no_finding(host):
    at(host, 1, symbol_error=1, link_downed=1)
    assert findings(host) == []


@pytest.mark.parametrize(
    ("counter", "harmless", "count", "expected", "remedy"),
    [
        ("counters/link_downed", 4, 5, ("link_flapping", "error"), "cable"),
        ("counters/symbol_error", 9, 120, ("link_errors", "warning"), "cable"),
        ("counters/symbol_error", 9, 121, ("link_errors", "error"), "cable"),
        ("counters/local_link_integrity_errors", 0, 1, ("link_errors", "error"), "cable"),
        ("counters/excessive_buffer_overrun_errors", 0, 1, ("link_errors", "error"), "cable"),
        ("hw_counters/out_of_sequence", 1000, 9000000, ("link_errors", "warning"), "PFC"),
        ("hw_counters/local_ack_timeout_err", 1024, 3600, ("link_errors", "warning"), "PFC"),
    ],
)
def test_errors_count_from_the_boot_until_there_is_a_reading(host, counter, harmless, count, expected, remedy):
    host.write(f"{PORT}/{counter}", harmless)
    assert findings(host) == []
    host.write(f"{PORT}/{counter}", count)
    assert (only(host).id, only(host).severity, only(host).subject) == (*expected, "mlx5_1:1")
    assert remedy in only(host).remedy
    check(host)
    assert findings(host) == []


def test_a_flapping_link_fails_until_it_has_been_quiet_for_a_while(host):
    check(host)
    statuses = []
    for hours, downs in [(2, 1), (3, 2), (4, 3), (5, 3), (8, 3), (13, 3), (14, 3), (15, 3)]:
        at(host, hours, link_downed=downs)
        statuses.append(check(host))
    assert statuses == [0, 0, 1, 1, 1, 1, 0, 0]


def test_after_a_repair_the_errors_can_be_forgotten(host):
    check(host)
    at(host, 2, link_downed=9)
    assert only(host).id == "link_flapping"
    assert check(host, "--forget-errors") == 0
    assert findings(host) == []


def test_a_few_events_in_months_are_no_flapping(host):
    check(host)
    at(host, 24 * 90, link_downed=6)
    assert findings(host) == []


@pytest.mark.parametrize("cause", ["reboot", "reset", "damage"])
def test_a_reading_that_no_longer_holds_hides_nothing(host, cause):
    at(host, 1, symbol_error=500)
    check(host)
    at(host, 2, symbol_error=499 if cause == "reset" else 500)
    if cause == "reboot":
        host.write("/proc/sys/kernel/random/boot_id", "second")
    if cause == "damage":
        host.write(paths.COUNTER_RECORD, '{"schema": 1, "readings": [{"uptime": 1, "counts": 3}]}')
    assert only(host).id == "link_errors"


def test_a_full_counter_cannot_grow(host):
    host.write(f"{PORT}/link_layer", "InfiniBand")
    host.write("/sys/class/infiniband/mlx5_0/ports/1/link_layer", "InfiniBand")
    hosts.apply(host, rdma_accept_rails=True)
    at(host, 1, link_downed=255)
    check(host)
    assert "is full" in only(host).message


def test_pcie_errors_on_the_bridge_above(host, functions):
    bridge = functions[0].directory.rpartition("/")[0]
    host.write(f"{bridge}/aer_dev_correctable", "RxErr 0\nBadTLP 4\nTOTAL_ERR_COR 4")
    assert findings(host) == []
    host.write(f"{bridge}/aer_dev_fatal", "DLP 1\nTOTAL_ERR_FATAL 1")
    assert (only(host).id, only(host).subject) == ("pcie_errors", bridge.rpartition("/")[2])


def test_a_card_that_manages_nvswitches_is_not_asked(host):
    first = host.nic("mlx5_8", host.socket(0), pci={"vpd": b"SMDL=SW_MNG"})
    host.nic("mlx5_9", host.socket(0), pci={"beside": first})
    read = [device["name"] for device in probe(str(host.root))["devices"] if "counters" in device["ports"][0]]
    assert read == ["mlx5_0", "mlx5_1"]
