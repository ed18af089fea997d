"""Two reference hosts of 16 rails. A rail is a veth with Soft-RoCE, and a leaf is a namespace that routes."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import debian, playbook
from lab.guest import Guest, star

RAILS = range(16)


def prefix(host, rail):
    return f"fd02:{rail % 2}:{host}:{rail}"


def wire(host, guest):
    """Each plane's leaf takes one of the guest's NICs, as its link to the other guest's leaf."""
    script = ["set -e", "mv /usr/bin/ib_write_bw /root  # Soft-RoCE fails in a VRF"]
    for plane in (0, 1):
        ip = f"ip -n leaf{plane}"
        script += [
            f"rdma link delete mlx5_{2 * plane}",
            f"ip netns add leaf{plane}",
            f"ip netns exec leaf{plane} sysctl net.ipv6.conf.all.forwarding=1",
            f"ip link set rail{plane} netns leaf{plane} mtu 4200",
            f"{ip} link set rail{plane} up",
            f"{ip} address add fd03::{host + 1}/64 dev rail{plane} nodad",
            f"{ip} route add fd02:{plane}:{1 - host}::/48 via fd03::{2 - host}",
        ]
    for rail in RAILS:
        ip = f"ip -n leaf{rail % 2}"
        script += [
            f"ip link add fabric{rail} type veth peer swp{rail} netns leaf{rail % 2} mtu 4200",
            f"{ip} link set swp{rail} up",
            f"{ip} address add {prefix(host, rail)}::2/64 dev swp{rail} nodad",
            f"rdma link add mlx5_{10 + rail} type rxe netdev fabric{rail}",
        ]
    guest.shell("\n".join([*script, "echo 'network: {version: 2}' > /etc/netplan/01-installer.yaml"]))


@pytest.fixture(scope="module")
def guests():
    cables, system = star(2), debian.image_with("netplan.io")
    with (
        Guest.running("gpufabric-b300-0", system=system, number=0, cables=cables[0]) as first,
        Guest.running("gpufabric-b300-1", system=system, number=1, cables=cables[1]) as second,
    ):
        with ThreadPoolExecutor() as pool:
            list(pool.map(wire, (0, 1), (first, second)))
        yield first, second


@pytest.fixture
def play(guests, tmp_path):
    hosts = {
        f"gpu{host}": {
            **guest.connection(),
            "fabric_network_layout": "vrf",
            "fabric_network_routes": ["fd02::/24"],
            "fabric_network_rails": [
                {
                    "interface": f"fabric{rail}",
                    "address": f"{prefix(host, rail)}::1/64",
                    "gateway": f"{prefix(host, rail)}::2",
                    "plane": rail % 2,
                }
                for rail in RAILS
            ],
        }
        for host, guest in enumerate(guests)
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"gpu_nodes": {"hosts": hosts}}))
    return lambda name, *options, **variables: playbook.play(name, "hosts.json", *options, cwd=tmp_path, **variables)


def reports(directory):
    return [json.loads((directory / f"rdma-output/gpu{host}/benchmark.json").read_text()) for host in (0, 1)]


def errors(report):
    return {item["subject"]: item["message"] for item in report["findings"] if item["severity"] == "error"}


def test_all_rails_come_up_in_their_vrfs_and_reach_nccl_conf(play, guests):
    play("site", "--tags", "fabric_network,nccl", rdma_serial=2)
    ports = guests[1].shell("sed -n 's/^NCCL_IB_HCA==//p' /etc/nccl.conf").strip().split(",")
    assert sorted(ports) == [f"mlx5_{10 + rail}:1" for rail in RAILS]
    assert "via fd02:1:1:15::2 dev fabric15" in guests[1].shell("ip -6 route show fd02::/24 vrf vrf-fabric15")


def test_each_rail_reaches_its_gateway_and_its_plane_alone(play, tmp_path):
    play("benchmark")
    first, second = reports(tmp_path)
    assert Counter((test["kind"], test["result"]) for test in first["pings"]) == {
        ("gateway", "ok"): 16,
        ("peer", "ok"): 2 * 64,
        ("across", "lost"): 16,
    }
    assert sum(test["kind"] == "gateway" and test["passed"] for test in second["pings"]) == 16


def test_a_leaf_port_with_no_address_and_one_with_a_small_mtu_are_named(play, guests, tmp_path):
    guests[0].shell("ip -n leaf1 address flush dev swp5")
    guests[1].shell("ip -n leaf0 link set swp8 mtu 1500")
    play("benchmark", fails=True)
    first, second = map(errors, reports(tmp_path))
    assert first == {"mlx5_15:1": "No ping passes between it and its gateway fd02:1:0:5::2."}
    assert second == {
        "mlx5_18:1": "Its MTU is 4200, and only smaller packets pass whole between it and its gateway fd02:0:1:8::2."
    }
