"""What a run says on one screen, and what a report remembers of the run before."""

import json

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.reports import fleet_reports
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.documents import to_document
from plugins.plugin_utils._controller.ranges import host_ranges
from plugins.plugin_utils._controller.reports import stored
from plugins.plugin_utils._controller.reports.changes import changes
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, Stamp, make_reports
from plugins.plugin_utils._controller.reports.terminal import counts_text, run_text
from released import RECORDED


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([f"gpu{number:03}" for number in range(1, 63)], "gpu[001-062]"),
        (["gpu9", "gpu10", "gpu12", "login"], "gpu[9-10,12], login"),
        (["r1n1.dc2.example", "r1n2.dc2.example"], "r1n[1-2].dc2.example"),
        (["192.0.2.1", "192.0.2.2"], "192.0.2.[1-2]"),
        ([f"gpu{number}" for number in range(0, 20, 2)], "gpu[0,2,4,6,8,10,+4 more]"),
    ],
)
def test_ranges(names, expected):
    assert host_ranges(names) == expected


def test_errors_come_first_and_the_counts_add_up():
    reports = fleet_reports(10)
    headings = [line.split()[0] for line in run_text(reports).splitlines() if line.startswith(("ERROR", "WARNING"))]
    assert headings == sorted(headings)
    assert {"ERROR", "WARNING"} == set(headings)
    assert counts_text(reports) == "10 hosts: 5 passed, 4 failed, 1 unreachable."


def test_a_port_that_went_down_has_its_ticket_and_is_told_as_new(host):
    rail = hosts.hgx(host, ROCE, odd={0: {"netdev": "rail0"}})[0]
    hosts.provision(host)
    host.write("/sys/bus/pci/slots/17/address", rail.address.rpartition(".")[0])
    host.write(f"{rail.directory}/vpd", b"\x82\x02\x00CX\x90\x0d\x00SN\x0aMT2318X001\x78")
    neighbours = {"neighbours": {"rail0": {"switch": "02:00:00:00:00:01", "name": "leaf1", "port": "swp7"}}}
    (before,) = make_reports({"gpu01": HostOutcome(hosts.verdict(host, neighbours))}, stamp=Stamp("first", 1))
    host.files("/sys/class/infiniband/mlx5_0/ports/1", state="1: DOWN", phys_state="2: Polling")
    (after,) = make_reports({"gpu01": HostOutcome(hosts.verdict(host))}, {"gpu01": before}, Stamp("second", 2))

    assert after["findings"][0]["ports"] == [
        {
            "name": "mlx5_0:1",
            "pci": rail.address,
            "slot": "17",
            "hardware_address": host.path("/sys/class/net/rail0/address").read_text().strip(),
            "serial": "MT2318X001",
            "switch_port": "leaf1 port swp7 (last seen)",
        }
    ]
    assert changes(after) == ["passed to failed", "new: port_down (mlx5_0:1)"]
    assert "MT2318X001" in run_text([after])

    (unseen,) = make_reports({"gpu01": HostOutcome(failure={"msg": "No."})}, {"gpu01": after}, Stamp("third", 3))
    assert changes(unseen) == ["new: run_failed"]


def test_a_stored_report_opens_whole_and_a_damaged_one_names_the_place():
    (report, *_) = fleet_reports(5)
    assert stored.read_report("gpu1", to_document(report).encode(), 0) == report
    assert stored.read_report("gpu01", (RECORDED / "report.json").read_bytes(), 5)["version"] == "0.1.1"
    del report["summary"]["rails"][0]["state"]
    with pytest.raises(InputError, match=r"summary\.rails\.0\.state"):
        stored.read_report("gpu1", to_document(report).encode(), 0)


@pytest.mark.parametrize("key", ["transfers", "pings", "findings", "time"])
def test_an_incomplete_benchmark_names_what_it_lacks(key):
    benchmark = json.loads((RECORDED / "benchmark.json").read_text())
    del benchmark[key]
    with pytest.raises(InputError, match=key):
        stored.read_benchmark(json.dumps(benchmark).encode())
