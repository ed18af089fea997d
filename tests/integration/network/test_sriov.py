"""The sriov role on QEMU's igb, with the kernel's real SR-IOV. Soft-RoCE stands in for the cards' RDMA."""

import json

import pytest

from lab import playbook
from lab.guest import Guest

CARD = "/sys/class/net/rail0/device"


@pytest.fixture(scope="module")
def guest():
    with Guest.running("gpufabric-sriov", sriov=True) as guest:
        yield guest


@pytest.fixture
def site(guest, tmp_path):
    def run(*options, **variables):
        inventory = guest.directory / "inventory.json"
        return playbook.play("site", inventory, "--tags", "sriov", *options, cwd=tmp_path, **variables)

    return run


def vfs(guest):
    """Each VF's MAC address and trust, on both rails."""
    links = [json.loads(guest.shell(f"ip -json link show rail{n}"))[0] for n in (0, 1)]
    return [(vf["address"], vf["trust"]) for link in links for vf in link.get("vfinfo_list", [])]


def test_more_vfs_than_the_card_offers_are_refused_before_any_change(site, guest):
    assert "offers fewer than 8 VFs" in site(sriov_vfs=8, fails=True).text
    assert site("--check", sriov_vfs=2).count("changed") > 0
    assert guest.shell("ls /etc/modprobe.d /etc/systemd/system | grep gpufabric || true") == ""


def test_the_vfs_and_the_namespace_mode_come_with_one_reboot(site, guest):
    site(sriov_vfs=2, sriov_mtu=4000)
    assert guest.boots() == 2
    assert "netns exclusive" in guest.shell("rdma system")
    assert len(set(vfs(guest))) == 4
    assert guest.shell(f"cat {CARD}/virtfn*/net/*/mtu").split() == ["4000"] * 2
    assert guest.shell(f"cat {CARD}/virtfn0/net/*/address").strip() == vfs(guest)[0][0]
    assert site(sriov_vfs=2, sriov_mtu=4000).count("changed") == 0


def test_trust_changes_without_destroying_a_vf(site, guest):
    index = guest.shell(f"cat {CARD}/virtfn0/net/*/ifindex")
    site(sriov_vfs=2, sriov_trust=True)
    assert [trust for _, trust in vfs(guest)] == [True] * 4
    assert guest.shell(f"cat {CARD}/virtfn0/net/*/ifindex") == index


def test_a_vf_in_a_pod_defers_a_change_of_the_count_until_it_is_back(site, guest):
    before, name = vfs(guest), guest.shell(f"ls {CARD}/virtfn1/net").strip()
    guest.shell(f"ip netns add pod && ip link set {name} netns pod")
    assert "is in a pod" in site(sriov_vfs=3, sriov_trust=True).text
    assert vfs(guest) == before
    guest.shell(f"ip -n pod link set {name} netns 1")
    site(sriov_vfs=3, sriov_trust=True)
    assert len(vfs(guest)) == 6
    assert set(before) < set(vfs(guest))


def test_zero_removes_them(site, guest):
    site(sriov_vfs=0)
    assert vfs(guest) == []
    assert (
        guest.shell("ls /etc/modprobe.d /etc/systemd/system /var/lib/gpufabric | grep 'sriov\\|namespace' || true")
        == ""
    )
    assert guest.boots() == 2
