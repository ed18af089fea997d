"""Node descriptions on a real kernel's RDMA devices, which are Soft-RoCE's."""

from lab import playbook
from lab.guest import Guest


def test_each_device_is_described_by_host_and_name_after_a_reboot(tmp_path):
    with Guest.running("gpufabric-descriptions") as guest:
        inventory = guest.directory / "inventory.json"
        playbook.play("site", inventory, "--tags=cabling", cwd=tmp_path, cabling_node_descriptions=True)
        guest.shell("echo gpu07.example.org > /etc/hostname && systemctl mask rdma-ndd")
        guest.reboot()
        guest.wait_until("systemctl -q is-active gpufabric-node-descriptions")
        assert guest.shell("cat /sys/class/infiniband/mlx5_0/node_desc").strip() == "gpu07 mlx5_0"
