"""Which GID is right, and the least that makes NCCL take it. The numbered cases come from the field."""

import pytest

from lab import hosts
from lab.host_tree import LL, ROCE, v1_and_v2
from lab.hosts import conf_keys, findings, ids, plan, subjects

A, B = "192.0.2.6", "192.0.2.7"


def with_tables(host, *tables, **nic):
    hosts.rails(
        host,
        hosts.gpu_switches(host, len(tables)),
        ROCE,
        odd={number: {"gids": table, "address": None} for number, table in enumerate(tables)},
        **nic,
    )


def indexes(planned):
    return [gid.index for gid in planned.gids.targets.values()]


def gid_keys(planned):
    return {key: value for key, value in conf_keys(planned).items() if key != "NCCL_IB_HCA"}


def test_the_usual_table_needs_no_key(host):
    with_tables(host, v1_and_v2(LL, A))
    assert indexes(plan(host)) == [3]
    assert gid_keys(plan(host)) == {}


@pytest.mark.parametrize("index", [0, 1, 2, 4, 200])
def test_a_wrong_index_is_refused(host, index):
    with_tables(host, v1_and_v2(LL, A))
    planned = plan(host, nccl_ib_gid_index=index)
    assert planned.conf is None
    assert ids(planned.blockers) == ["gid_mismatch"]
    assert "index 3" in planned.blockers[0].message


@pytest.mark.parametrize(
    "variables",
    [
        {"nccl_ib_gid_index": "pin"},
        {"nccl_ib_gid_index": 3},
        {"nccl_min_version": 2.2},
        {"rdma_nic_model": "cx7_roce"},
    ],
)
def test_what_asks_for_a_pin(host, variables):
    with_tables(host, v1_and_v2(LL, A), v1_and_v2(LL, B))
    assert gid_keys(plan(host, **variables)) == {"NCCL_IB_GID_INDEX": "3"}


def test_a_flap_leaves_a_hole(host):
    with_tables(host, [*v1_and_v2(LL), (A, 1), None, (A, 2)])
    assert indexes(plan(host)) == [4]
    assert gid_keys(plan(host)) == {}
    host.write("/etc/nccl.conf", "NCCL_IB_GID_INDEX=3")
    assert subjects(findings(host), "gid_mismatch") == ["mlx5_0:1"]


def test_indexes_that_differ_cannot_be_pinned(host):
    with_tables(host, v1_and_v2(LL, A), [*v1_and_v2(LL), None, None, None, (B, 1), (B, 2)])
    assert indexes(plan(host)) == [3, 6]
    assert gid_keys(plan(host)) == {}
    old = plan(host, nccl_min_version="2.18")
    assert old.conf is None
    assert "mlx5_0:1 at 3, mlx5_1:1 at 6" in old.blockers[0].message
    named = plan(host, rdma_nic_model="cx7_roce")
    assert gid_keys(named) == {}
    assert ids(named.findings) == ["gid_ambiguous"]


def test_a_table_that_starts_empty(host):
    with_tables(host, v1_and_v2(None, None, LL, A))
    assert indexes(plan(host)) == [7]


def test_ipv6_needs_its_family(host):
    with_tables(host, v1_and_v2(LL, "fd00:db8::10"), names=["bnxt_re0"], vendor="14e4", device="1760")
    assert indexes(plan(host)) == [3]
    assert gid_keys(plan(host)) == {"NCCL_IB_ADDR_FAMILY": "AF_INET6"}
    host.write("/etc/nccl.conf", "NCCL_IB_HCA=bnxt_re0")
    (found,) = (item for item in findings(host) if item.id == "gid_mismatch")
    assert "uses index 0" in found.message


def test_a_vlan_is_reached_by_range(host):
    vlan = [("198.51.100.6", version, "eth0.7") for version in (1, 2)]
    with_tables(host, [*v1_and_v2(LL, A), *vlan], netdev="eth0")
    host.netdev("eth0.7", kind="vlan", on=["eth0"], address="198.51.100.6/24")
    planned = plan(host, rdma_fabric_subnets=["198.51.100.0/24"])
    assert indexes(planned) == [5]
    assert gid_keys(planned) == {"NCCL_IB_ADDR_RANGE": "198.51.100.0/24"}
    assert ids(plan(host).findings) == ["gid_ambiguous"]


def test_link_local_alone_takes_a_request(host):
    with_tables(host, v1_and_v2(LL))
    assert plan(host).conf is None
    assert ids(plan(host).blockers) == ["gid_missing"]
    asked = plan(host, nccl_ib_gid_index=1)
    assert gid_keys(asked) == {"NCCL_IB_GID_INDEX": "1"}
    assert ids(asked.findings) == ["gid_link_local"]


def test_a_v2_only_device(host):
    with_tables(host, [(LL, 2), (A, 2)])
    assert indexes(plan(host)) == [1]


def test_nccl_is_steered_past_an_ipv4_link_local_address(host):
    with_tables(host, v1_and_v2(LL, "169.254.3.3", A))
    assert indexes(plan(host)) == [5]
    assert gid_keys(plan(host)) == {"NCCL_IB_ADDR_RANGE": "192.0.0.0/8"}


def test_the_family_is_one_that_every_rail_has(host):
    with_tables(host, v1_and_v2(LL, A, "fd02::1"), v1_and_v2(LL, "fd02::2"))
    assert indexes(plan(host)) == [5, 3]
    assert gid_keys(plan(host)) == {"NCCL_IB_ADDR_FAMILY": "AF_INET6"}


def test_rails_with_no_family_in_common_get_no_file(host):
    with_tables(host, v1_and_v2(LL, A), v1_and_v2(LL, "fd02::2"))
    assert ids(plan(host).blockers) == ["gid_missing"]


@pytest.mark.parametrize("index", ["auto", "pin", 3, -1])
def test_infiniband_never_gets_a_gid_key(host, index):
    hosts.hgx(host)
    assert gid_keys(plan(host, nccl_ib_gid_index=index)) == {}
