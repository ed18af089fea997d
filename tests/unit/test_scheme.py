"""`fabric_network_scheme`: its arithmetic, and the numbers of the rails."""

import ipaddress
import json
import random
import shutil

import pytest

from lab import hosts
from lab.host_tree import IB, ROCE
from lab.steps import commands, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.scheme import number_in, rail_of, read_scheme
from plugins.module_utils._gpufabric.settings.variables import as_typed, normalise
from plugins.plugin_utils._controller.network.clashes import refusals

SUBNETS = {"first": "10.100.0.0/24", "rail_step": "0.1.0.0", "host_step": "0.0.0.1"}
ROUTED = {"first": "172.16.0.0/31", "rail_step": "0.2.0.0", "host_step": "0.0.0.2", "gateway": "peer"}
PLANES = {"first": "fd02::1/64", "rail_step": "0:0:0:1::", "host_step": "0:0:1::", "planes": 2, "plane_step": "0:1::"}
GPU07 = {"fabric_network_scheme": SUBNETS, "fabric_network_host_number": 7}


@pytest.mark.parametrize(
    ("scheme", "rail", "expected"),
    [
        (SUBNETS, 2, {"address": "10.102.0.7/24"}),
        (ROUTED, 2, {"address": "172.20.0.14/31", "gateway": "172.20.0.15"}),
        ({**ROUTED, "first": "172.16.0.1/31"}, 0, {"address": "172.16.0.15/31", "gateway": "172.16.0.14"}),
        ({**SUBNETS, "gateway": "first"}, 1, {"address": "10.101.0.7/24", "gateway": "10.101.0.1"}),
        (
            {**SUBNETS, "gateway": "LAST", "vlan": "7"},
            0,
            {"address": "10.100.0.7/24", "gateway": "10.100.0.254", "vlan": 7},
        ),
        ({"first": "10.0.0.0/16", "rail_step": 256, "host_step": "1"}, 3, {"address": "10.0.3.7/16"}),
        ({**SUBNETS, "planes": 2}, 3, {"address": "10.103.0.7/24", "plane": 1}),
        (PLANES, 5, {"address": "fd02:1:7:2::1/64", "plane": 1}),
        (
            {"first": "fd00::/127", "rail_step": "0:1::", "host_step": "::2", "gateway": "peer"},
            1,
            {"address": "fd00:1::e/127", "gateway": "fd00:1::f"},
        ),
    ],
)
def test_a_rails_address_follows_from_its_number_and_its_hosts(scheme, rail, expected):
    assert rail_of(read_scheme(scheme), 7, rail, "name") == {"interface": "name", **expected}


@pytest.mark.parametrize(
    ("scheme", "host", "cause"),
    [
        (SUBNETS, 0, "the address of the subnet itself"),
        (SUBNETS, 255, "the subnet's broadcast address"),
        (SUBNETS, 257, "outside the rail's subnet 10.100.0.0/24"),
        (SUBNETS, None, "Set fabric_network_host_number"),
        (SUBNETS, 2**32, "past the last IP address"),
        ({**SUBNETS, "gateway": "first"}, 1, "its own gateway"),
        ({**SUBNETS, "first": "10.0.0.1/24", "host_step": "1.0.0.0"}, 214, "not routable"),
    ],
)
def test_an_address_that_no_host_can_have_is_refused(scheme, host, cause):
    with pytest.raises(InputError, match=cause):
        rail_of(read_scheme(scheme), host, 0, "name")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"first": "10.100.0.0"}, "prefix length"),
        ({"first": "dhcp"}, "prefix length"),
        ({"host_step": None}, "has no host_step"),
        ({"rail_step": "0.0.0.0"}, "zero"),
        ({"rail_step": "::1"}, "another address family"),
        ({"rail_step": 0.1}, "written as an address"),
        ({"rail_step": -1}, "written as an address"),
        ({"gateway": "peer"}, "needs a /31"),
        ({**ROUTED, "host_step": 1}, "must be even"),
        ({"gateway": "10.100.0.1"}, "first, last, peer"),
        ({"plane_step": 1}, "needs planes"),
        ({"hoststep": 1}, "unknown key hoststep"),
    ],
)
def test_a_bad_scheme_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=f"fabric_network_scheme .*{cause}"):
        normalise({"fabric_network_scheme": {**SUBNETS, **change}})


def test_a_scheme_reads_the_same_from_text_and_from_the_hosts_settings():
    settings = normalise({"fabric_network_scheme": json.dumps(PLANES)})
    assert settings == normalise(json.loads(json.dumps(as_typed(settings, ["fabric_network_scheme"]))))
    assert settings == normalise({"fabric_network_scheme": PLANES})


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("gpu07", 7),
        ("r2-gpu010.dc1.example.org", 10),
        ("gpu", None),
        ("gpu7a", None),
        ("10.0.0.7", None),
        ("fd00::7", None),
    ],
)
def test_a_hosts_number_ends_its_short_name(name, number):
    assert number_in(name) == number


@pytest.mark.parametrize("address", ["10.0.0.0/24", "10.0.0.255/24", "10.0.0.3/30", "fd00::/64"])
def test_a_listed_network_or_broadcast_address_is_refused_too(address):
    with pytest.raises(InputError, match="Give it a host's address"):
        normalise({"fabric_network_rails": [{"interface": "rail0", "address": address}]})


def test_each_host_that_shares_an_address_is_refused_once():
    found = refusals({"a": ["10.0.0.1/24", "10.1.0.1/24", "dhcp"], "b": ["10.0.0.1/16", "10.1.0.1"], "c": ["dhcp"]})
    assert list(found) == ["a", "b"]
    (message,) = found["a"]
    assert message.startswith("10.0.0.1 is given to a, b, and so are 1 more.")


def addresses(host, **variables):
    """By PCI address, the second byte of the planned address less 100, which is the rail's number."""
    planned = step(host, "fabric_network", **{**GPU07, **variables})
    assert planned.errors == []
    links = json.loads(planned.files[paths.NETWORK_RECORD])["links"]
    return {link["pci"]: ipaddress.ip_interface(link["address"]).packed[1] - 100 for link in links}


def record(host, **variables):
    write_files(host, step(host, "fabric_network", **{**GPU07, **variables}))


def lose(host, function):
    for path in [*host.path("/sys/class/infiniband").iterdir(), *host.path("/sys/class/net").iterdir()]:
        if function.address in str(path.resolve()):
            path.unlink()
    hosts.unplug(host, function.address)
    host.path(f"/sys/bus/pci/devices/{function.address}").unlink()


@pytest.mark.parametrize("seed", range(3))
def test_rails_count_in_the_order_of_their_gpus_whatever_their_names_and_addresses(host, seed):
    switches, order = hosts.gpu_switches(host), random.Random(seed).sample(range(8), 8)
    cards = {gpu: host.nic(f"mlx5_{n}", switches[gpu], ROCE, state="disabled") for n, gpu in enumerate(order)}
    host.nic("mlx5_8", host.socket(0), ROCE, address="198.51.100.2/24", default=True)
    hosts.enable_service(host, "systemd-networkd")
    assert addresses(host) == {card.address: gpu for gpu, card in cards.items()}


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize("lost", [0, 3, 7])
def test_a_lost_card_shifts_no_other_also_before_the_first_run(host, is_recorded, lost):
    cards = hosts.new_roce_host(host)
    whole = addresses(host)
    if is_recorded:
        record(host)
    lose(host, cards[lost])
    assert addresses(host) == {pci: number for pci, number in whole.items() if is_recorded or number != lost}


def test_a_lost_gpu_shifts_no_rail_and_before_the_first_run_is_refused(host):
    hosts.new_roce_host(host)
    whole, numbers = addresses(host), host.path(paths.RAIL_NUMBERS)
    record(host)
    hosts.unplug(host, hosts.plan(host).topology.gpus[2])
    assert addresses(host).items() <= whole.items()
    assert len(addresses(host)) >= 7
    numbers.unlink()
    assert "one seems to be missing" in step(host, "fabric_network", **GPU07).errors[0]


def test_on_a_flat_bus_the_record_keeps_the_numbers_and_management_gets_none(host):
    bus = host.flat_bus()
    host.gpu(bus)
    host.nic("mlx5_0", bus, ROCE, address="198.51.100.2/24", default=True)
    cards = [host.nic(f"mlx5_{n}", bus, ROCE, state="disabled") for n in (1, 2, 3)]
    hosts.enable_service(host, "systemd-networkd")
    expected = {card.address: number for number, card in enumerate(cards)}
    assert addresses(host) == expected
    record(host)
    lose(host, cards[0])
    assert addresses(host) == expected


def test_a_server_with_a_rail_for_every_second_gpu_has_no_gaps(host):
    hosts.rails(host, hosts.gpu_switches(host)[::2], ROCE, address=None)
    hosts.enable_service(host, "systemd-networkd")
    assert list(addresses(host).values()) == [0, 1, 2, 3]


def two_port_cards(host, second_state):
    for number, switch in enumerate(hosts.gpu_switches(host, 4)):
        first = host.nic(f"mlx5_{2 * number}", switch, ROCE)
        last = host.nic(f"mlx5_{2 * number + 1}", switch, ROCE, state=second_state, pci={"beside": first})
    hosts.enable_service(host, "systemd-networkd")
    return last


def test_second_ports_count_only_if_some_are_cabled(host):
    two_port_cards(host, "disabled")
    assert {pci[-1] for pci in addresses(host)} == {"0"}
    assert list(addresses(host).values()) == [0, 1, 2, 3]
    record(host)
    host.files("/sys/class/infiniband/mlx5_1/ports/1", state="4: ACTIVE", phys_state="5: LinkUp")
    assert "would change from rail 1 to rail 2" in step(host, "fabric_network", **GPU07).errors[0]
    assert list(addresses(host, rdma_accept_rails=True).values()) == list(range(8))


def test_a_switch_that_lacks_one_of_its_two_rails_is_not_guessed_at(host):
    lose(host, two_port_cards(host, "active"))
    assert "has 1 rail (mlx5_6:1), unlike the others" in step(host, "fabric_network", **GPU07).errors[0]
    assert len(addresses(host, rdma_expected_rails=7)) == 7


def test_an_excluded_rail_loses_its_address_and_the_others_keep_theirs(host):
    cards = hosts.new_roce_host(host, 4)
    record(host)
    assert list(addresses(host, rdma_exclude=[cards[1].address]).values()) == [0, 2, 3]


@pytest.mark.parametrize(
    ("layout", "scheme", "line"),
    [
        ("plain", {**SUBNETS, "gateway": "last"}, "Gateway=10.101.0.254"),
        ("policy", {"first": "10.0.0.0/16", "rail_step": 256, "host_step": 1, "gateway": "last"}, "From=10.0.1.7"),
        ("vrf", ROUTED, "VRF=vrf-rail1"),
    ],
)
def test_every_layout_takes_a_scheme(host, layout, scheme, line):
    hosts.new_roce_host(host, 2)
    variables = {"fabric_network_layout": layout, "fabric_network_routes": "10.0.0.0/8", "rdma_rail_names": True}
    planned = step(host, "fabric_network", **{**GPU07, "fabric_network_scheme": scheme}, **variables)
    assert line in planned.files["/etc/systemd/network/05-gpufabric-rail1.network"].splitlines()


def test_ipoib_takes_a_scheme(host):
    hosts.rails(host, hosts.gpu_switches(host, 2), IB)
    hosts.enable_service(host, "systemd-networkd")
    assert list(addresses(host).values()) == [0, 1]


def test_a_scheme_that_does_not_fit_stops_a_host_whose_rails_are_not_in_sight_yet(host):
    hosts.gpu_switches(host)
    planned = step(host, "fabric_network", **GPU07)
    assert (planned.errors, planned.items) == ([], [])
    assert "broadcast" in step(host, "fabric_network", **{**GPU07, "fabric_network_host_number": 255}).errors[0]


def test_rails_that_vanish_with_their_driver_keep_their_configuration(host):
    hosts.new_roce_host(host, 2)
    record(host)
    shutil.rmtree(host.path("/sys/class/infiniband"))
    assert not any(str(item).startswith("delete") for item in step(host, "fabric_network", **GPU07).items)


def test_addresses_outside_the_declared_subnets_are_refused(host):
    hosts.new_roce_host(host, 2)
    assert step(host, "fabric_network", **GPU07, rdma_fabric_subnets="10.100.0.0/15").errors == []
    assert (
        "outside rdma_fabric_subnets"
        in step(host, "fabric_network", **GPU07, rdma_fabric_subnets="10.100.0.0/16").errors[0]
    )


@pytest.mark.parametrize("index", ["auto", "pin", 1, 5])
def test_the_later_steps_are_planned_with_the_names_and_addresses_to_come(host, index):
    hosts.new_roce_host(host, 2)
    planned = steps(host, **GPU07, rdma_rail_names=True, roce_qos=True, nccl_ib_gid_index=index)
    assert [error for each in planned.values() for error in each.errors] == []
    conf = planned["nccl"].files[paths.NCCL_CONF]
    assert "NCCL_IB_HCA==mlx5_rail0:1,mlx5_rail1:1\n" in conf
    assert "NCCL_IB_TC=106" in conf
    assert ("not measured" in conf.lower()) == (index != "auto")
    assert "mlnx_qos -i rail1 " in planned["roce"].files[paths.UNIT.format("roce")]
    assert "rdma dev set mlx5_1 name mlx5_rail1" in commands(planned["fabric_network"])


@pytest.mark.parametrize(
    ("odd", "expected"),
    [
        ({}, []),
        ({"address": "10.101.0.8/24"}, [("error", "has 10.101.0.8/24, and the inventory gives it 10.101.0.7/24")]),
        ({"address": "10.101.0.7/25"}, [("error", "has 10.101.0.7/25")]),
        ({"mtu": 1500}, [("error", "has the MTU 1500, and the inventory gives it 4200")]),
        ({"mtu": 9000}, [("warning", "has the MTU 9000")]),
    ],
)
@pytest.mark.parametrize("source", ["scheme", "list"])
def test_verify_compares_a_host_with_its_inventory(host, source, odd, expected):
    right = [{"address": f"10.10{n}.0.7/24", "netdev": f"fabric{n}", "mtu": 4200} for n in range(2)]
    hosts.rails(host, hosts.gpu_switches(host, 2), ROCE, odd={0: right[0], 1: {**right[1], **odd}})
    listed = {"fabric_network_rails": [{"interface": rail["netdev"], "address": rail["address"]} for rail in right]}
    found = [
        item for item in hosts.findings(host, **(GPU07 if source == "scheme" else listed)) if item.id == "network_drift"
    ]
    assert [(item.severity, item.subject) for item in found] == [(severity, "mlx5_1:1") for severity, _ in expected]
    assert all(words in item.message for item, (_, words) in zip(found, expected))
