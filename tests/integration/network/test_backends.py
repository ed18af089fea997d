"""For each backend, one guest's story in order."""

import json

import pytest

from lab import debian, playbook
from lab.guest import Guest, star
from lab.shell import LAB

PREPARE = {
    "networkd": ([], "systemctl enable --now systemd-networkd"),
    "netplan": (["netplan.io"], "printf 'network: {version: 2}\\n' > /etc/netplan/01-installer.yaml"),
    "networkmanager": (
        ["network-manager"],
        "printf '[main]\\nno-auto-default=*\\n[keyfile]\\nunmanaged-devices=mac:52:54:00:00:00:01\\n'"
        " > /etc/NetworkManager/conf.d/lab.conf && systemctl enable --now NetworkManager",
    ),
}
FIRST, SECOND = {"interface": "fabric0", "mac": "52:54:00:00:01:00"}, {"interface": "fabric1", "pci": "0000:84:00.0"}
VRF = {
    "fabric_network_layout": "vrf",
    "fabric_network_routes": ["fd02::/24"],
    "fabric_network_rails": [
        {**FIRST, "address": "fd02:0:400::1/64", "gateway": "fd02:0:400::2", "plane": 0},
        {**SECOND, "address": "fd02:1:400::1/64", "gateway": "fd02:1:400::2", "plane": 1},
    ],
}
POLICY = {
    "fabric_network_layout": "policy",
    "fabric_network_rails": [
        {**FIRST, "address": "192.0.2.10/24"},
        {**SECOND, "address": "192.0.2.11/24", "vlan": 111},
    ],
}
DHCP = {
    "fabric_network_routes": ["198.51.100.0/24"],
    "fabric_network_rails": [
        {**FIRST, "address": "dhcp", "gateway": "192.0.2.11"},
        {**SECOND, "dhcp": True, "gateway": "203.0.113.1", "vlan": 111},
    ],
}
# dnsmasq also offers itself as the default router, and a small MTU. A rail must take neither.
LEAF = """
set -e
ip link set rail0 mtu 4200
ip link set rail1 mtu 4200
ip link add rail1.111 link rail1 up type vlan id 111
ip address add 203.0.113.1/24 dev rail1.111
ip address add 198.51.100.1/32 dev lo
systemd-run dnsmasq --keep-in-foreground --port=0 --no-ping --except-interface=mgmt0 --dhcp-option=option:mtu,1400 \\
    --dhcp-range=192.0.2.50,192.0.2.50 --dhcp-range=203.0.113.50,203.0.113.50 --dhcp-ignore-clid
"""


@pytest.fixture(scope="module")
def cables():
    """A guest's cables, which lead to another that is its gateway and DHCP server."""
    near, far = star(2)
    with Guest.running("gpufabric-leaf", system=debian.image_with("dnsmasq-base"), number=1, cables=far) as leaf:
        leaf.shell(LEAF)
        yield near


@pytest.fixture(scope="module", params=PREPARE)
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def guest(backend, cables):
    packages, script = PREPARE[backend]
    system = debian.image_with(*packages) if packages else None
    with Guest.running(f"gpufabric-{backend}", system=system, rails="bare", cables=cables) as guest:
        guest.shell(script)
        yield guest


@pytest.fixture
def site(guest, tmp_path):
    def run(tags="fabric_network", **variables):
        return playbook.play("site", guest.directory / "inventory.json", "--tags", tags, cwd=tmp_path, **variables)

    return run


def routable_gids(guest, device):
    lines = guest.shell(f"ibv_devinfo -v -d {device}").splitlines()
    return [line.split("]:")[1].strip() for line in lines if "GID[" in line and "fe80" not in line]


def assert_vrf_layout(guest):
    for number, device in enumerate(["mlx5_0", "mlx5_2"]):
        (link,) = json.loads(guest.shell(f"ip -json address show fabric{number}"))
        assert link["mtu"] == 4200
        assert link["master"] == f"vrf-fabric{number}"
        assert {entry["local"] for entry in link["addr_info"]} == {
            f"fd02:{number}:400::1",
            f"fe80::5054:ff:fe00:10{number}",
        }
        route = guest.shell(f"ip -6 route show fd02::/24 table {100 + number}")
        assert f"via fd02:{number}:400::2 dev fabric{number}" in route
        assert routable_gids(guest, device) == [f"fd02:{number}:400::1, RoCE v2"]
    assert "fd02" not in guest.shell("ip -6 route show table main")


def test_vrf_rails_are_named_and_come_up(site, guest, backend):
    site(**VRF)
    assert json.loads(guest.shell("cat /var/lib/gpufabric/network.json"))["backend"] == backend
    assert_vrf_layout(guest)


def test_they_survive_a_reboot_and_then_nothing_changes(site, guest):
    guest.reboot()
    assert_vrf_layout(guest)
    assert site(**VRF).count("changed") == 0


def test_the_policy_layout_takes_their_place(site, guest):
    site(**POLICY)
    assert guest.shell("ip -brief link show type vrf") == ""
    for address, interface, table in (("192.0.2.10", "fabric0", 100), ("192.0.2.11", "fabric1.111", 101)):
        assert f"dev {interface} table {table}" in guest.shell(f"ip route get 192.0.2.99 from {address}")
        assert guest.shell(f"cat /proc/sys/net/ipv4/conf/{interface}/arp_ignore") == "1\n"
    assert routable_gids(guest, "mlx5_2") == ["::ffff:192.0.2.11, RoCE v2"]


def test_a_rail_that_leaves_the_list_is_removed_and_the_other_is_not_touched(site, guest):
    flaps = guest.shell("cat /sys/class/net/fabric0/carrier_changes")
    site(**{**POLICY, "fabric_network_rails": POLICY["fabric_network_rails"][:1]})
    assert "192.0.2.11" not in guest.shell("ip address; ip rule")
    assert (
        guest.shell("grep -rls fabric1 /etc/netplan /etc/systemd/network /etc/NetworkManager /etc/sysctl.d; true") == ""
    )
    assert "192.0.2.10" in guest.shell("ip address show fabric0")
    assert guest.shell("cat /sys/class/net/fabric0/carrier_changes") == flaps


@pytest.mark.parametrize("layout", ["plain", "vrf"])
def test_dhcp_rails_take_an_address_and_nothing_else(site, guest, layout):
    site(**DHCP, fabric_network_layout=layout)
    for device, interface, address in (("mlx5_0", "fabric0", "192.0.2.50"), ("mlx5_2", "fabric1.111", "203.0.113.50")):
        assert routable_gids(guest, device) == [f"::ffff:{address}, RoCE v2"]
        assert " 1 received" in guest.shell(f"ping -c 1 -w 20 -M do -s 4172 -I {interface} 198.51.100.1")
    assert guest.shell("ip -4 route show default table all").split() == ["default", "via", "10.0.2.2", "dev", "mgmt0"]
    assert site(**DHCP, fabric_network_layout=layout).count("changed") == 0


def test_a_nic_in_a_pod_is_lent_and_is_configured_when_it_comes_back(site, guest):
    guest.shell("ip netns add pod && ip link set fabric0 netns pod")
    run = site(**DHCP, fabric_network_layout="vrf")
    assert "fabric0 is lent to a pod" in run.text
    assert run.count("changed") == 0
    guest.shell("ip netns delete pod")
    guest.wait_until("ip address show master vrf-fabric0 | grep 192.0.2.50")
    guest.shell("rdma link add mlx5_0 type rxe netdev fabric0")  # Soft-RoCE does not outlive the move


def test_the_connections_interface_is_refused(site, backend):
    if backend != "networkd":
        pytest.skip("the same under every backend")
    run = site(fabric_network_rails=[{"interface": "mgmt0", "address": "192.0.2.12/24"}], fails=True)
    assert "mgmt0 carries Ansible's connection" in run.text
    assert run.count("changed") == 0


def test_rails_from_a_url_then_qos_that_a_boot_sets_again(site, guest, backend):
    if backend != "networkd":
        pytest.skip("the same under every backend")
    document = {
        "nics": [{"hw": f"52:54:00:00:01:0{n}", "ip": {"at": f"192.0.2.{10 + 128 * n}", "len": 25}} for n in (0, 1)]
    }
    guest.shell(f"mkdir /root/metadata && echo '{json.dumps(document)}' > /root/metadata/rails")
    guest.shell("systemd-run python3 -m http.server --bind 127.0.0.1 --directory /root/metadata 8090")
    guest.upload(LAB / "standins/nic_tool.py", "/opt/nic_tool")
    guest.shell(
        "chmod +x /opt/nic_tool; for t in mlnx_qos cma_roce_tos mlxconfig; do ln -s /opt/nic_tool /usr/bin/$t; done"
    )
    roce = {"roce_qos": True, "roce_ecn": False, "roce_firmware": {"NUM_OF_VFS": 8}}
    site(
        "fabric_network,roce,nccl",
        fabric_network_url="http://127.0.0.1:8090/rails",
        fabric_network_fields={"rails": "nics", "mac": "hw", "address": "ip.at", "prefix_length": "ip.len"},
        **roce,
    )
    assert guest.shell("grep ^NCCL /etc/nccl.conf") == "NCCL_IB_HCA==mlx5_0:1,mlx5_2:1\nNCCL_IB_TC=106\n"
    guest.reboot()
    assert "dscp" in guest.shell("mlnx_qos -i fabric1")
    assert json.loads(guest.shell("cat /run/cma_roce_tos-mlx5_2")) == {"-p": "1", "-t": "106"}
    assert site("roce", **roce).count("changed") == 0
