"""Real RDMA traffic between guests, over two planes. One story, in order."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import playbook
from lab.guest import Guest, star


@pytest.fixture(scope="module")
def cables():
    return star(3)


@pytest.fixture(scope="module")
def guests(cables):
    with (
        Guest.running("gpufabric-left", number=0, cables=cables[0]) as left,
        Guest.running("gpufabric-right", number=1, cables=cables[1]) as right,
    ):
        yield [left, right]


@pytest.fixture
def benchmark(guests, tmp_path):
    """Returns each guest's report."""

    def run(fails=False, **variables):
        hosts = {
            guest.name: {
                **guest.connection(),
                "benchmark_address": f"192.0.2.{10 + number}",
                "fabric_network_rails": [
                    {"interface": f"rail{plane}", "address": f"192.0.2.{10 + 128 * plane + number}/25", "plane": plane}
                    for plane in (0, 1)
                ],
            }
            for number, guest in enumerate(guests)
        }
        (tmp_path / "hosts.json").write_text(json.dumps({"gpu_nodes": {"hosts": hosts}}))
        # Emulated Soft-RoCE moves a small fraction of the rate that it reports.
        slow = {"benchmark_min_share": 0.0001, "benchmark_seconds": 12, "benchmark_message_bytes": 16384}
        slow["benchmark_min_median_share"] = 0
        print(playbook.play("benchmark", "hosts.json", cwd=tmp_path, fails=fails, **{**slow, **variables}).output)
        assert [guest.shell("pgrep ib_write_bw || true") for guest in guests] == [""] * len(guests)
        return [json.loads((tmp_path / "rdma-output" / name / "benchmark.json").read_text()) for name in hosts]

    return run


def faults(report):
    return {(item["id"], item["subject"]) for item in report["findings"]}


def test_data_moves_on_both_rails(benchmark):
    left, right = benchmark()
    assert faults(left) == set()
    assert faults(right) == set()
    assert [(test["kind"], test["result"]) for test in left["pings"]] == [("peer", "ok")] * 2
    assert [test["gbps"] > 0 for test in left["transfers"]] == [True, True]


def test_a_wrong_mtu_is_named(benchmark, guests):
    usual = guests[1].shell("cat /sys/class/net/rail1/mtu && ip link set rail1 mtu 1300")
    left, right = benchmark(fails=True)
    guests[1].shell(f"ip link set rail1 mtu {usual}")
    assert faults(left) == set()
    assert ("mtu_mismatch", "mlx5_2:1") in faults(right)


def test_a_rail_that_is_cut_behind_its_link_is_named(benchmark, guests):
    guests[1].shell("ip neighbour replace 192.0.2.138 lladdr 52:54:00:00:00:99 dev rail1")
    reports = benchmark(fails=True)
    assert [faults(report) for report in reports] == [
        {("rail_unreachable", "mlx5_2:1"), ("bandwidth_low", "mlx5_2:1")}
    ] * 2


@pytest.fixture(scope="module")
def third(guests, cables):
    """It takes part from its first test until it hangs."""
    with Guest.running("gpufabric-third", number=2, cables=cables[2]) as guest:
        guests.append(guest)
        yield guest


def test_with_a_third_host_pairing_again_finds_the_end_at_fault(benchmark, guests, third):
    for peer in (138, 140):
        guests[1].shell(f"ip neighbour replace 192.0.2.{peer} lladdr 52:54:00:00:00:99 dev rail1")
    left, right, odd = benchmark(fails=True)
    assert faults(left) == set()
    assert faults(odd) == set()
    assert faults(right) == {("rail_unreachable", "mlx5_2:1"), ("bandwidth_low", "mlx5_2:1")}
    assert {test["from"][1] for test in odd["transfers"] if test["passed"]} == {"mlx5_0:1", "mlx5_2:1"}


def test_a_host_that_hangs_does_not_hang_the_run(benchmark, guests, third):
    def hang():
        third.wait_until("pgrep ib_write_bw", seconds=900)
        guests.remove(third)
        third.freeze()

    guests[1].shell("ip neighbour flush dev rail1 nud all")
    with ThreadPoolExecutor() as pool:
        hanging = pool.submit(hang)
        left, right, hung = benchmark(fails=True)
        hanging.result()
    assert faults(left) == set()
    assert faults(right) == set()
    assert faults(hung) == {("bandwidth_low", "mlx5_0:1"), ("bandwidth_low", "mlx5_2:1")}


def test_in_vrfs_a_ping_stays_in_its_plane(benchmark, guests):
    for guest in guests:
        for n in (0, 1):
            guest.shell(f"ip link add vrf{n} up type vrf table 10{n} && ip link set rail{n} master vrf{n}")
        guest.shell("ip neighbour flush dev rail1 nud all; mv /usr/bin/ib_write_bw /root")  # Soft-RoCE fails in a VRF
    left, _ = benchmark()
    assert [(test["kind"], test["result"]) for test in left["pings"]] == [("peer", "ok"), ("across", "lost")] * 2


def test_a_pulled_cable_is_named(benchmark, guests):
    guests[1].set_link(1, "off")
    left, right = benchmark(fails=True)
    assert [fault for fault in faults(left) | faults(right) if fault[0] != "not_measured"] == [
        ("port_down", "mlx5_2:1")
    ]
