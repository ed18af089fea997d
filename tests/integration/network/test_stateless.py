"""A node that no site has configured gets its names, addresses and QoS from `gpufabric apply` when it boots."""

import json

import pytest

from lab import playbook
from lab.guest import Guest
from lab.shell import LAB

ROUTED = {
    "fabric_network_scheme": {"first": "172.16.0.0/31", "rail_step": "0.2.0.0", "host_step": 2, "gateway": "peer"},
    "fabric_network_routes": ["172.16.0.0/12"],
}


@pytest.fixture(scope="module")
def guest():
    with Guest.running("gpufabric-stateless", rails="bare") as guest:
        guest.shell("echo gpu07 > /etc/hostname")
        yield guest


@pytest.fixture
def boot_image(guest, tmp_path):
    """Install the command as the image playbook does, and boot."""

    def boot(**variables):
        (tmp_path / "image.yml").write_text("- {hosts: all, gather_facts: false, roles: [gpufabric.rdma.host_command]}")
        variables = {"rdma_image": True, "rdma_rail_names": True, "roce_qos": True, **variables}
        playbook.play(tmp_path / "image.yml", guest.directory / "inventory.json", cwd=tmp_path, **variables)
        guest.reboot()
        return guest.shell("cat /etc/nccl.conf || journalctl -b -u gpufabric-nccl >&2")

    return boot


def test_a_node_without_the_qos_tools_gets_no_traffic_class(boot_image, guest):
    conf = boot_image(**ROUTED, fabric_network_layout="vrf")
    assert "NCCL_IB_HCA==mlx5_rail0:1,mlx5_rail1:1\n" in conf
    assert "NCCL_IB_TC" not in conf
    assert "via 172.18.0.15 dev rail1" in guest.shell("ip route show vrf vrf-rail1")
    assert "`mlnx_qos` cannot read rail0" in guest.shell("gpufabric apply || true")


def test_with_the_tools_it_gets_qos_and_the_class_and_a_second_run_changes_nothing(boot_image, guest):
    guest.upload(LAB / "standins/nic_tool.py", "/usr/local/bin/mlnx_qos")
    guest.shell("chmod +x /usr/local/bin/mlnx_qos")
    assert "NCCL_IB_TC=106" in boot_image(**ROUTED, fabric_network_layout="policy")
    assert "via 172.16.0.15 dev rail0 table 100" in guest.shell("ip route get 172.17.0.1 from 172.16.0.14")
    assert json.loads(guest.shell("cat /run/mlnx_qos-rail1"))["--pfc"] == "0,0,0,1,0,0,0,0"
    again = json.loads(guest.shell("gpufabric apply --json"))
    assert (again["rails"], again["written"]) == ({"done": [], "errors": []}, [])


def test_the_addresses_can_come_from_a_url_that_only_root_can_read(boot_image, guest):
    rails = [{"mac": f"52:54:00:00:01:0{n}", "address": f"fd02:{n}::7/64"} for n in (0, 1)]
    guest.shell(
        f"mkdir -p /srv/rails && echo '{json.dumps(rails)}' > /srv/rails/token &&"
        " printf '[Unit]\\nBefore=gpufabric-nccl.service\\n[Service]\\nExecStart=python3 -m http.server -b 127.0.0.1"
        " -d /srv/rails 8090\\n[Install]\\nWantedBy=multi-user.target\\n' > /etc/systemd/system/rails.service &&"
        " systemctl enable rails"
    )
    assert "NCCL_IB_ADDR_FAMILY=AF_INET6" in boot_image(fabric_network_url="http://127.0.0.1:8090/token")
    assert "fd02:1::7/64" in guest.shell("ip -brief address show rail1")
    assert guest.shell("runuser -u nobody -- grep -rls 8090/token /etc/gpufabric || true") == ""
