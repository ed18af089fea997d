"""Faults that every rail shares, and those of slots, partitions and subnets."""

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.hosts import findings, gpu_switches, ids, only, provision, rails


def port(number):
    return f"/sys/class/infiniband/mlx5_{number}/ports/1"


def set_link(host, directory, which, speed, width):
    host.files(directory, **{f"{which}_link_speed": f"{speed}.0 GT/s PCIe", f"{which}_link_width": width})


def test_every_rail_is_slow(host):
    rails(host, gpu_switches(host, 2), rate=10)
    provision(host)
    assert only(host).id == "rate_unusual"
    assert findings(host, rdma_expected_rate=10) == []
    assert ids(findings(host, rdma_expected_rate="400")) == ["rate_low"] * 2


@pytest.mark.parametrize(("mtu", "expected"), [(1500, ["mtu_low"]), (4200, [])])
def test_every_rail_has_one_mtu(host, mtu, expected):
    rails(host, gpu_switches(host, 2), ROCE, mtu=mtu)
    provision(host)
    assert ids(findings(host)) == expected


def test_a_switchs_uplink_is_narrow(host):
    (rail,) = rails(host, gpu_switches(host, 1))
    provision(host)
    set_link(host, rail.bus.directory, "current", 32, 4)
    assert (only(host).id, only(host).subject) == ("pcie_degraded", rail.bus.directory[-12:])
    assert "mlx5_0:1" in only(host).message


def test_an_older_uplink_does_not_lie_between_gpu_and_rail(host):
    (rail,) = rails(host, gpu_switches(host, 1))
    provision(host)
    set_link(host, rail.bus.directory, "current", 16, 16)
    set_link(host, f"{rail.bus.directory}/..", "max", 16, 16)
    assert findings(host) == []


@pytest.mark.parametrize(("rate", "expected"), [(200, []), (400, ["pcie_degraded"])])
def test_a_new_card_in_an_older_slot(host, rate, expected):
    (rail,) = rails(host, gpu_switches(host, 1), rate=rate)
    provision(host)
    set_link(host, rail.directory, "current", 16, 16)
    set_link(host, f"{rail.directory}/..", "max", 16, 16)
    assert ids(findings(host)) == expected


def test_a_limited_member_at_index_0(host):
    rails(host, gpu_switches(host, 1))
    provision(host)
    host.files(f"{port(0)}/pkeys", **{"0": "0xffff", "1": "0x8005", "2": "0x0000"})
    assert findings(host) == []
    host.write(f"{port(0)}/pkeys/0", "0x7fff")
    assert only(host).id == "pkey_limited"
    assert "NCCL_IB_PKEY=1" in only(host).remedy
    host.append("/etc/nccl.conf", "NCCL_IB_PKEY=1")
    assert findings(host) == []


@pytest.mark.parametrize(("others", "expected"), [([3], ["subnet_mismatch"]), ([2, 3], [])], ids=["one", "a plane"])
def test_another_subnet_prefix(host, others, expected):
    rails(host, gpu_switches(host, 4), odd={number: {"gids": [("fec0:0:0:7::1", 1)]} for number in others})
    provision(host)
    assert ids(findings(host)) == expected


@pytest.mark.parametrize("setting", ["all/arp_ignore", "all/arp_filter"])
def test_rails_in_one_subnet(host, setting):
    rails(host, gpu_switches(host, 4), ROCE, odd={n: {"address": f"192.0.2.{n + 1}/24"} for n in range(4)})
    provision(host)
    assert only(host).id == "arp_flux"
    assert "policy" in only(host).remedy
    host.write(f"/proc/sys/net/ipv4/conf/{setting}", 1)
    assert findings(host) == []


def test_qos_that_was_not_read_or_has_no_ecn(host):
    rails(host, gpu_switches(host, 1), ROCE)
    provision(host, roce_qos=True)
    assert only(host, roce_qos=True).id == "unreadable"
    qos = {"trust": "dscp", "pfc": [3], "priorities": {"26": 3}, "ecn": [], "cnp_dscp": None}
    facts = {"qos": {hosts.plan(host).rails[0].netdev: qos}}
    assert "no ECN settings" in only(host, facts, roce_qos=True).message
    assert findings(host, facts, roce_qos=True, roce_ecn=False) == []
