"""The example fabric on real FRR, a namespace for each switch, with the guest itself as the service node.

One fabric's story, in order.
"""

import json
import shlex

import pytest

from lab import debian, playbook
from lab.guest import Guest
from lab.shell import CHECKOUT

EXAMPLE = CHECKOUT / "inventory/examples/evpn/hosts.ini"
SERVICE_NODE = {"fabric_dhcp_interfaces": "service0,service1", "fabric_dhcp_vlans": "111-114"}
ON_LEASE = '#!/bin/sh\n[ "$1" = bound ] || exit 0\nip address replace "$ip/$mask" dev "$interface"\nenv > /run/lease\n'


@pytest.fixture(scope="module")
def machine():
    with Guest.running("gpufabric-evpn") as guest:
        yield guest


@pytest.fixture(scope="module")
def switches(machine, tmp_path_factory):
    directory = tmp_path_factory.mktemp("fabric")
    # A veth has no DCB.
    playbook.play("switches", EXAMPLE, cwd=directory, switch_fabric_platform="frr", roce_qos=False)
    plans = json.loads((directory / "rdma-output/switches/plan.json").read_text())["switches"]
    debian.install(machine, "frr", "busybox")
    debian.offer(machine, "dnsmasq-base")
    machine.upload(directory / "rdma-output/switches", "/opt/switches")
    script = ["set -e", "chmod -R a+rX /opt/switches", *(f"ip netns add {name}" for name in (*plans, "host"))]
    for name, plan in plans.items():
        for link in plan["links"] if plan["is_spine"] else []:
            port = next(end["port"] for end in plans[link["peer"]]["links"] if end["address"] == link["peer_address"])
            script.append(f"ip link add swp{link['port']} netns {name} type veth peer swp{port} netns {link['peer']}")
    script += [f"ip link add service{n} type veth peer swp51 netns leafm{n + 1}" for n in (0, 1)]
    script += [
        f"ip link add swp{port} netns {leaf} type veth peer {leaf}-{port} netns host"
        for leaf in ("leaf1", "leaf2")
        for port in range(9, 17)
    ]
    for name in plans:
        script += [
            f"ip netns exec {name} sh /opt/switches/{name}.sh",
            f"install -d -o frr /run/frr/{name} /etc/frr/{name}",
        ]
        script += [
            f"ip netns exec {name} /usr/lib/frr/{daemon} -d -N {name} >/dev/null 2>&1" for daemon in ("zebra", "bgpd")
        ]
        script.append(f"vtysh -N {name} -f /opt/switches/{name}.conf")
    machine.shell("\n".join(script))
    return plans


@pytest.fixture
def role(play, tmp_path):
    (tmp_path / "play.yml").write_text("- {hosts: all, gather_facts: false, roles: [gpufabric.rdma.fabric_dhcp]}")
    return lambda **variables: play(tmp_path / "play.yml", **{**SERVICE_NODE, **variables})


def test_every_evpn_session_comes_up(machine, switches):
    for name, plan in switches.items():
        summary = f"vtysh -N {name} -c 'show bgp l2vpn evpn summary json' 2>/dev/null"
        machine.wait_until(f'[ $({summary} | grep -c \'"state":"Established"\') = {len(plan["links"])} ]')
        assert set(json.loads(machine.shell(summary))["peers"]) == {link["peer_address"] for link in plan["links"]}


def lease_and_ping(machine):
    machine.shell("rm -f /run/lease; ip netns exec host busybox udhcpc -i rail -s /run/on-lease -n -q -t 20")
    machine.wait_until("ip netns exec host ping -c 1 -M do -s 4172 10.10.112.254")
    return dict(line.split("=", 1) for line in machine.shell("cat /run/lease").splitlines())


@pytest.mark.usefixtures("switches")
def test_a_host_gets_a_lease_and_full_frames_across_the_vxlan(machine, role):
    role()
    machine.shell(
        f"mount -o remount,exec /run; printf %s {shlex.quote(ON_LEASE)} > /run/on-lease; chmod +x /run/on-lease;"
        " ip -n host link set leaf1-9 mtu 4200 up; ip -n host link add rail link leaf1-9 up type vlan id 112"
    )
    lease = lease_and_ping(machine)
    assert lease["ip"].rpartition(".")[0] == "10.10.112"
    assert lease["lease"] == "3600"
    assert lease["mask"] == "24"
    assert not {"router", "dns"} & set(lease)
    assert ":53 " not in machine.shell("ss -Hlntu")
    assert role().count("changed") == 0


def test_and_still_with_a_spine_stopped(machine):
    machine.shell("kill $(cat /run/frr/spine1/*.pid); ip netns exec spine1 sysctl net.ipv4.ip_forward=0")
    machine.wait_until("[ $(ip -n leaf1 route show 172.16.100.3 | grep -c via) = 1 ]")
    assert lease_and_ping(machine)["serverid"] == "10.10.112.254"


def test_and_with_the_bonds_active_member_cut(machine):
    active = machine.shell("cat /sys/class/net/bond0/bonding/active_slave").strip()
    machine.shell(f"ip -n leafm{int(active[-1]) + 1} link set swp51 down")
    assert lease_and_ping(machine)["serverid"] == "10.10.112.254"


def test_a_vlan_that_leaves_the_list_is_removed(machine, role):
    role(fabric_dhcp_vlans="111-113")
    assert [line.split("@")[0] for line in sorted(machine.shell("ip -brief link show type vlan").splitlines())] == [
        "bond0.111",
        "bond0.112",
        "bond0.113",
    ]
