from dataclasses import asdict

import pytest
import yaml

from lab.shell import CHECKOUT, sample
from lab.steps import commands, step
from plugins.module_utils._gpufabric import managed_files, paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.switches import frr, nvue, onyx, state
from plugins.plugin_utils._controller.switches.design import design

SUMMARY, NVE, DETAIL = (sample(f"onyx/{name}.txt") for name in ("evpn-summary", "nve", "nve-detail"))


@pytest.fixture
def fabric():
    return yaml.safe_load((CHECKOUT / "inventory/examples/evpn/group_vars/all.yml").read_text())


def switches(variables):
    return {switch.name: switch for switch in design(normalise(variables))}


def lines(platform, name, variables):
    return [line for file in platform.files(switches(variables)[name], normalise(variables)).values() for line in file]


def test_the_reference_design(fabric):
    designed = switches(fabric)
    assert [switch.asn for switch in designed.values()] == [65005, 65005, 65001, 65002, 65003, 65004]
    assert designed["leaf1"].vnis == {111: 100111, 112: 100112, 113: 100113, 114: 100114}
    first, second = designed["leafm1"].mlag, designed["leafm2"].mlag
    assert first["tunnel"] == second["tunnel"]
    assert first["vip"] == second["vip"]
    assert first["address"] == second["peer_address"]
    ends = {(link["address"], link["peer_address"]) for switch in designed.values() for link in switch.links}
    assert len(ends) == 16
    assert ends == {pair[::-1] for pair in ends}


def test_adding_a_leaf_anywhere_renumbers_nothing(fabric):
    before = switches(fabric)
    fabric["switch_fabric_leaves"].insert(0, {"name": "leaf0", "id": 5})
    fabric["switch_fabric_links"].insert(0, {"leaf": "leaf0", "leaf_port": 1, "spine": "spine1", "spine_port": 3})
    after = switches(fabric)
    assert after.pop("leaf0").asn == 65006
    after["spine1"].links = [link for link in after["spine1"].links if link["peer"] != "leaf0"]
    assert after == before


def test_overrides(fabric):
    fabric["switch_fabric_leaves"][0].update(asn=4200000001, loopback="172.16.100.100")
    fabric["switch_fabric_links"][0]["subnet"] = "172.16.1.0/30"
    shown = "\n".join(lines(onyx, "leaf1", {**fabric, "switch_fabric_vnis": {111: 7}}))
    for part in (
        "bgp 4200000001 vrf default network 172.16.100.100 /32",
        "1/1 ip address 172.16.1.1/30",
        "vni 7 vlan 111",
    ):
        assert part in shown


@pytest.mark.parametrize(
    ("variable", "entry", "change", "named"),
    [
        ("leaves", 0, {"host_ports": "2-16"}, "Port 2 of leaf1 is used twice"),
        ("links", 2, {"spine_port": 2}, "Port 2 of spine2 is used twice"),
        ("leaves", 1, {"bonded_ports": 20}, "leaf2 is a workload leaf"),
        ("leaves", 3, {"mlag_peer": None}, "MLAG pair of leafm1 is half declared"),
        ("leaves", 3, {"mlag_vip": "192.0.2.9/24"}, "must agree on mlag_vip"),
        ("leaves", 1, {"asn": 65005}, "AS 65005 is used twice: by the spines, leaf2"),
        ("leaves", 1, {"id": 1}, "leaf id 1 is used twice"),
        ("leaves", 1, {"loopback": "172.16.4.5"}, "loopback of leaf2 .* link on port 1 of leaf1"),
        ("leaves", 1, {"name": "leaf2\nreload"}, "a host name"),
        ("links", 0, {"spine": "spine3"}, "spine3, which is not a declared spine"),
        ("link_range", None, "172.16.0.0/16", "overlap"),
        ("loopback_range", None, "172.16.100.0/24", "too small"),
        ("vnis", None, {112: 100111}, "VNI 100111 is used twice"),
    ],
)
def test_a_fault_is_refused_by_name(fabric, variable, entry, change, named):
    if entry is None:
        fabric[f"switch_fabric_{variable}"] = change
    else:
        fabric[f"switch_fabric_{variable}"][entry].update(change)
    with pytest.raises(InputError, match=named):
        switches(fabric)


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        (onyx, "interface ethernet 1/51 switchport mode hybrid"),
        (onyx, "interface ethernet 1/51 mtu 4200 force"),
        (onyx, "interface ethernet 1/49 mtu 4250 force"),
        (onyx, "interface nve 1 vxlan mlag-tunnel-ip 172.16.101.3"),
        (onyx, "mlag-vip mlag-3 ip 192.0.2.250 /24 force"),
        (onyx, "dcb priority-flow-control priority 3 enable"),
        (onyx, "router bgp 65004 vrf default address-family l2vpn-evpn neighbor evpn-peers next-hop-unchanged"),
        (nvue, "nv set nve vxlan mlag shared-address 172.16.101.3"),
        (nvue, "nv set qos roce mode lossless"),
        (nvue, "nv set bridge domain br_default vlan 114 vni 100114"),
        (frr, "dcb app replace dev swp51 dscp-prio 26:3"),
    ],
)
def test_a_service_leafs_lines(fabric, platform, expected):
    assert expected in lines(platform, "leafm2", fabric)


@pytest.mark.parametrize("platform", [onyx, nvue, frr])
def test_a_spine_ends_no_tunnel(fabric, platform):
    assert not [line for line in lines(platform, "spine1", fabric) if "vni" in line or " nve " in line]


def test_the_hosts_class_reaches_the_switch_or_is_refused(fabric):
    fabric.update(roce_dscp=26, roce_priority=5)
    assert "interface ethernet 1/9 qos map dscp 26 to switch-priority 5" in lines(onyx, "leaf1", fabric)
    with pytest.raises(InputError, match="NVUE's RoCE mode"):
        lines(nvue, "leaf1", fabric)


@pytest.mark.parametrize(
    ("judge", "name", "text", "expected"),
    [
        (state.judge_summary, "leaf1", SUMMARY, []),
        (
            state.judge_summary,
            "leaf1",
            SUMMARY.replace("ESTABLISHED/12", "ACTIVE/0", 1),
            ["spine2 at 172.16.4.6 is ACTIVE/0"],
        ),
        (
            state.judge_summary,
            "leaf1",
            SUMMARY.replace("2.6 ", "2.7 "),
            ["is not configured", "172.16.2.7 is not in the plan"],
        ),
        (state.judge_summary, "leaf1", SUMMARY.replace("65005", "65006", 1), ["AS 65006"]),
        (state.judge_nve, "leaf1", NVE + DETAIL, []),
        (state.judge_nve, "leaf1", NVE.replace("up", "down"), ["Admin state is down"]),
        (state.judge_nve, "leafm1", NVE, ["not 172.16.101.3"]),
        (state.judge_nve, "leaf1", DETAIL.replace("100112", "100999"), ["VLAN 112 is on VNI 100999"]),
    ],
)
def test_what_a_switch_shows_is_judged(fabric, judge, name, text, expected):
    found = list(judge(text, asdict(switches(fabric)[name])))
    assert len(found) == len(expected)
    assert all(part in item.message for part, item in zip(expected, found))


@pytest.mark.parametrize("judge", [state.judge_summary, state.judge_nve])
def test_other_text_never_passes(fabric, judge):
    with pytest.raises(InputError, match="is not from"):
        list(judge("% Unrecognized command", asdict(switches(fabric)["leaf1"])))


@pytest.fixture
def service_node(host):
    host.write("/usr/lib/systemd/system/systemd-networkd.service", "")
    host.netdev("eth0", address="198.51.100.2/24", default=True)
    host.netdev("ens1f0")
    return host


def test_the_pools(service_node):
    service_node.netdev("bond0.113")
    service_node.write(paths.DHCP_APPLIED, '{"schema": 1, "interfaces": ["bond0.111", "bond0.113"]}')
    planned = step(service_node, "fabric_dhcp", fabric_dhcp_interfaces="ens1f0", switch_fabric_vlans="111-112")
    assert {"port=0", "interface=bond0.112", "dhcp-range=10.10.112.1,10.10.112.253,255.255.255.0,60m"} <= set(
        planned.files[managed_files.DHCP_CONF.path].splitlines()
    )
    assert "ip link delete dev bond0.113" in commands(planned)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"fabric_dhcp_interfaces": "eth0"}, "eth0 carries the default route"),
        ({"fabric_dhcp_interfaces": "ens9"}, "has no ens9"),
        ({"fabric_dhcp_vlans": 300}, "VLAN 300 does not fit"),
        ({"fabric_dhcp_subnets": {112: "10.10.0.0/16"}}, "VLAN 111 and VLAN 112 overlap"),
    ],
)
def test_a_service_node_is_refused_with_the_cause(service_node, variables, cause):
    given = {"fabric_dhcp_interfaces": "ens1f0", "switch_fabric_vlans": "111-112", **variables}
    assert cause in step(service_node, "fabric_dhcp", **given).errors[0]


def test_the_link_between_mlag_peers_is_lossless_too(fabric):
    configuration = lines(onyx, "leafm1", {**fabric, "roce_qos": True})
    assert any(line.startswith("interface port-channel") and line.endswith("qos trust L3") for line in configuration)
