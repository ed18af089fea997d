import json

import pytest
import yaml

from lab import hosts
from lab.host_tree import ROCE
from lab.steps import commands, step, work, write_files
from plugins.module_utils._gpufabric import managed_files, paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.documents import from_json
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings import rails
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.planners.fabric_network import is_settling

B300 = {
    "fabric_network_layout": "vrf",
    "fabric_network_routes": "fd02::/24",
    "fabric_network_rails": [
        {
            "interface": f"fabric{n}",
            "address": f"fd02:{n % 2}:{n}::1/64",
            "gateway": f"fd02:{n % 2}:{n}::2",
            "plane": n % 2,
        }
        for n in range(16)
    ],
}
ONE = {"interface": "fabric0", "address": "192.0.2.10/24"}


@pytest.fixture
def node(host):
    for number, switch in enumerate(hosts.gpu_switches(host) * 2):
        host.nic(f"mlx5_{number}", switch, ROCE, netdev=f"fabric{number}")
    host.netdev("eth0", address="198.51.100.2/24", default=True)
    hosts.enable_service(host, "systemd-networkd")
    return host


def provision(host, **variables):
    planned = step(host, "fabric_network", **variables)
    write_files(host, planned)
    host.write(paths.NETWORK_APPLIED, planned.files[paths.NETWORK_RECORD])


def test_the_reference_host_under_netplan(node):
    node.write("/usr/sbin/netplan", "")
    node.write("/etc/netplan/50-cloud-init.yaml", "")
    network = yaml.safe_load(step(node, "fabric_network", **B300).files[managed_files.NETPLAN.path])["network"]
    assert [vrf["table"] for vrf in network["vrfs"].values()] == list(range(100, 116))
    assert network["vrfs"]["vrf-fabric15"]["interfaces"] == ["fabric15"]
    last = network["ethernets"]["fabric15"]
    assert last["addresses"] == ["fd02:1:15::1/64"]
    assert last["mtu"] == 4200
    assert not last["accept-ra"]
    assert last["routes"] == [{"to": "fd02::/24", "via": "fd02:1:15::2", "on-link": True, "table": 115}]


@pytest.mark.parametrize(
    ("backend", "expected"),
    [("networkd", "UseGateway=no"), ("netplan", '"use-routes": false'), ("networkmanager", "never-default=true")],
)
def test_dhcp_gives_a_rail_no_default_route(node, backend, expected):
    hosts.enable_service(node, "NetworkManager")
    rail = {"interface": "fabric0", "dhcp": "yes"}
    assert expected in "".join(
        step(node, "fabric_network", fabric_network_rails=[rail], fabric_network_backend=backend).files.values()
    )


@pytest.mark.parametrize(("addresses", "waits"), [(["fe80::1/64"], True), (["fe80::1/64", "192.0.2.50/24"], False)])
def test_a_dhcp_rail_is_waited_for_until_it_has_a_lease(node, addresses, waits):
    variables = {"fabric_network_rails": [{"interface": "fabric0", "dhcp": True, "mtu": 9000}]}
    provision(node, **variables)
    facts = probe(str(node.root))
    facts["netdevs"]["fabric0"]["addresses"] = addresses
    planned = step(node, "fabric_network", facts=facts, **variables)
    assert is_settling(facts) == waits
    assert ("no DHCP lease" in str(planned.notes)) == waits
    assert planned.items == []


def test_a_vrfs_own_default_route_is_not_the_hosts(host):
    host.netdev("fabric0", address="192.0.2.10/24", default=True)
    host.netdev("blue", kind="vrf", on=["fabric0"])
    facts = probe(str(host.root))
    assert facts["netdevs"]["blue"]["kind"] == "vrf"
    assert facts["default_route"] == []


def test_two_owners_need_a_choice(node):
    hosts.enable_service(node, "NetworkManager")
    assert "Set fabric_network_backend" in step(node, "fabric_network", **B300).errors[0]


def test_unset_leaves_the_rails_and_empty_removes_them(node):
    provision(node, **B300)
    assert step(node, "fabric_network").items == []
    planned = step(node, "fabric_network", fabric_network_rails=[])
    assert len(work(planned)[0]["delete"]) == 48
    assert planned.disruptive
    assert "ip link delete dev vrf-fabric15" in commands(planned)


def test_taking_a_rail_out_renumbers_no_table(node):
    provision(node, **B300)
    planned = step(node, "fabric_network", **{**B300, "fabric_network_rails": B300["fabric_network_rails"][1:]})
    assert [file["path"] for file in work(planned)[0]["write"]] == [paths.NETWORK_RECORD]


@pytest.mark.parametrize("lent", [True, False])
def test_a_lent_rail_is_told_from_a_missing_one(node, lent):
    provision(node, **B300)
    card = json.loads(node.path(paths.NETWORK_APPLIED).read_text())["cards"]["fabric3"]
    node.path("/sys/class/net/fabric3").unlink()
    if lent:
        node.link(f"/sys/bus/pci/devices/{card}/driver", "/sys/bus/pci/drivers/mlx5_core")
    planned = step(node, "fabric_network", **B300)
    assert "fabric3 is lent to a pod" in planned.notes[0] if lent else "fabric3 is missing" in planned.errors[0]


def test_what_the_connection_stands_on_is_refused(node):
    node.netdev("bond0", kind="bond", on=["fabric0"])
    planned = step(node, "fabric_network", facts={"connection": ["bond0"]}, fabric_network_rails=[ONE])
    assert "fabric0 carries Ansible's connection" in planned.errors[0]
    assert planned.items == []


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ([ONE, {**ONE, "interface": "fabric1"}], "More than one rail has the address 192.0.2.10"),
        ([ONE, {"interface": "fabric1", "address": "192.0.2.11/24"}], "to policy or vrf"),
        ([{**ONE, "interface": "a-very-long-name0"}], "at most 15"),
        ([{**ONE, "interface": "enp134s0f0np0", "vlan": 111}], "enp134s0f0np0.111 is over"),
        ([{**ONE, "interface": "a\n[Match]"}], "one line"),
        ([{**ONE, "address": "192.0.2.10"}], "prefix length"),
        ([{**ONE, "gateway": "fd02::2"}], "same family"),
        ([{**ONE, "adress": "x"}], "unknown key adress"),
        ([{**ONE, "mac": 41135085296}], "in quotes"),
        ([{"interface": "fabric0"}], "no address"),
        ("fabric0", "list of mappings"),
    ],
)
def test_a_bad_list_is_refused(given, advice):
    with pytest.raises(InputError, match=advice):
        normalise({"fabric_network_rails": given})


def test_a_file_with_its_own_field_names(node, tmp_path):
    (tmp_path / "rails.json").write_text('{"data": [{"name": "fabric2", "ips": ["192.0.2.10/24"], "other": 1}]}')
    fields = {"rails": "data", "interface": "name", "address": "ips.0"}
    planned = step(
        node, "fabric_network", fabric_network_file=str(tmp_path / "rails.json"), fabric_network_fields=fields
    )
    assert "Address=192.0.2.10/24" in planned.files["/etc/systemd/network/05-gpufabric-fabric2.network"]


@pytest.mark.parametrize(
    ("text", "advice"), [("<html>", "not valid JSON"), ("[]", "no list"), ("[{}]", "no interface")]
)
def test_a_bad_document_removes_nothing(text, advice):
    with pytest.raises(InputError, match=advice):
        rails.from_document(from_json(text, "the answer"), {}, "the answer")


def test_no_interface_is_touched_while_the_addresses_cannot_be_read(host):
    host.netdev("fabric0")
    planned = step(
        host, "fabric_network", facts={"read_failures": {"addresses": "`ip` failed"}}, fabric_network_rails=[ONE]
    )
    assert "addresses cannot be read" in planned.errors[0]
    assert planned.items == []


def test_an_infiniband_rail_gets_ipoibs_mtu_and_no_vlan(host):
    hosts.rails(host, hosts.gpu_switches(host, 1), netdev="fabric0")
    hosts.enable_service(host, "systemd-networkd")
    planned = step(host, "fabric_network", fabric_network_rails=[ONE])
    assert "MTUBytes=2044" in planned.files["/etc/systemd/network/05-gpufabric-fabric0.network"]
    assert "no VLANs" in step(host, "fabric_network", fabric_network_rails=[{**ONE, "vlan": 7}]).errors[0]
