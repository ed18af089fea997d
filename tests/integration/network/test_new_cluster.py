"""Two new hosts of two batches go from inventory/examples/roce_cluster to verified. The tests run in order."""

import csv
import json
import shutil

import pytest

from lab import playbook
from lab.guest import Guest, star
from lab.shell import CHECKOUT, LAB

RAILS = "mlx5_rail0:1,mlx5_rail1:1"


def prepare(guest):
    # The guest's management port is not networkd's, so each boot would wait two minutes for a link that is.
    guest.shell("systemctl enable --now systemd-networkd && systemctl mask systemd-networkd-wait-online")
    for tool in ("mlnx_qos", "cma_roce_tos"):
        guest.upload(LAB / "standins/nic_tool.py", f"/usr/local/bin/{tool}")
        guest.shell(f"chmod +x /usr/local/bin/{tool}")


@pytest.fixture(scope="module")
def guests():
    cables = star(2)
    with (
        Guest.running("gpufabric-new-1", rails="bare", number=0, cables=cables[0]) as first,
        Guest.running("gpufabric-new-2", rails="bareroce", number=1, cables=cables[1]) as second,
    ):
        for guest in (first, second):
            prepare(guest)
        yield {"gpu01": first, "gpu02": second}


@pytest.fixture(scope="module")
def folder(guests, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    shutil.copytree(CHECKOUT / "inventory/examples/roce_cluster/group_vars", folder / "group_vars")
    group = {
        **guests["gpu01"].inventory()["gpu_nodes"],
        "hosts": {name: each.connection() for name, each in guests.items()},
    }
    (folder / "hosts.json").write_text(json.dumps({"gpu_nodes": group}))
    return folder


@pytest.fixture
def play(folder):
    return lambda name, *options, **variables: playbook.play(name, "hosts.json", *options, cwd=folder, **variables)


def devices(guest):
    return sorted(guest.shell("ls /sys/class/infiniband").split())


def hca_list(guest):
    return guest.shell("sed -n 's/^NCCL_IB_HCA==//p' /etc/nccl.conf").strip()


def test_plan_shows_the_hosts_as_they_will_be(play, guests, folder):
    play("plan")
    assert devices(guests["gpu02"]) == ["mlx5_1", "rocep131s0", "rocep67s0"]
    for name in guests:
        assert f"NCCL_IB_HCA=={RAILS}\n" in (folder / f"rdma-output/{name}/nccl.conf").read_text()
    rows = list(csv.reader((folder / "rdma-output/addresses.csv").read_text().splitlines()))
    assert rows[-1][:4] == ["gpu02", "rail1", "'52:54:00:01:01:01", "'10.101.0.2/24"]


def test_site_gives_both_the_same_names_in_one_reboot(play, guests, folder):
    play("site")
    for number, (name, guest) in enumerate(guests.items(), 1):
        assert playbook.report(folder, name)["status"] == "passed"
        assert guest.boots() == 2
        assert devices(guest) == ["mlx5_1", "mlx5_rail0", "mlx5_rail1"]
        assert hca_list(guest) == RAILS
        assert f"10.101.0.{number}/24" in guest.shell("ip -brief address show rail1")
        assert "rail_names_differ" not in playbook.finding_ids(folder, name)


def test_each_rail_carries_traffic(play, folder):
    # The guests' management networks are not joined, and Soft-RoCE under emulation is slow.
    slow = {"benchmark_min_share": 0.0001, "benchmark_seconds": 12, "benchmark_message_bytes": 16384}
    slow["benchmark_min_median_share"] = 0
    play("benchmark", benchmark_address="10.100.0.{{ inventory_hostname[-1] }}", **slow)
    transfers = json.loads((folder / "rdma-output/gpu01/benchmark.json").read_text())["transfers"]
    assert sum(bool(transfer["gbps"]) for transfer in transfers) >= 2, transfers


def test_the_names_survive_a_reload_of_the_device_and_a_reboot(play, guests):
    guest = guests["gpu02"]
    guest.shell("rdma link delete mlx5_rail1 && rdma link add rocep131s0 type rxe netdev rail1 && udevadm settle")
    assert devices(guest) == ["mlx5_1", "mlx5_rail0", "mlx5_rail1"]
    guest.reboot()
    assert devices(guest) == ["mlx5_1", "mlx5_rail0", "mlx5_rail1"]
    assert play("site").count("changed") == 0


def test_verify_names_an_address_that_both_hosts_have(play, guests, folder):
    guests["gpu02"].shell("ip address flush dev rail0 scope global && ip address add 10.100.0.1/24 dev rail0")
    play("verify", fails=True)
    assert playbook.finding_ids(folder, "gpu01", "error") == {"address_duplicate"}
    assert playbook.finding_ids(folder, "gpu02", "error") == {"address_duplicate", "network_drift"}


def test_without_the_variable_the_first_names_come_back_and_nccl_conf_follows(play, guests):
    guest = guests["gpu02"]
    play("site", "--limit", "gpu02", "--tags", "fabric_network", rdma_rail_names=False)
    assert devices(guest) == ["mlx5_1", "rocep131s0", "rocep67s0"]
    assert hca_list(guest) == "rocep67s0:1,rocep131s0:1"
    assert "rail" not in guest.shell("ls /sys/class/net; cat /etc/systemd/system/gpufabric-roce.service | grep Exec")
    assert "10.100.0.2/24" in guest.shell("ip -brief address")


def test_remove_takes_the_names_back(play, guests):
    guest = guests["gpu01"]
    play("remove", "--limit", "gpu01", rdma_remove_confirm=True, rdma_reboot=False)
    assert devices(guest) == ["mlx5_0", "mlx5_1", "mlx5_2"]
    assert "rail" not in guest.shell("ls /sys/class/net /etc/udev/rules.d /etc/systemd/network")
