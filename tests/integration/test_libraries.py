"""A guest gets the settings of UCX, NVSHMEM and Mooncake, and IBGDA's options. UCX and Mooncake are real, on Soft-RoCE.

One host's story, in order.
"""

import pytest

from lab import debian, programs
from lab.guest import Guest
from lab.playbook import finding_ids
from lab.shell import LAB, run

PACKAGED = "[Grace CPU]\nCPU model=Grace\nUCX_REG_NONBLOCK_MEM_TYPES=host\n"
# Left to itself, UCX takes mlx5_0.
VARIABLES = {
    "rdma_libraries": ["ucx", "nvshmem", "mooncake"],
    "rdma_containers": ["enroot", "podman", "apptainer"],
    "rdma_exclude": ["mlx5_0"],
    "nccl_ib_gid_index": "pin",
    "nccl_settings": {"NCCL_IB_TC": 96},
    "rdma_ibgda": True,
    "host_command_install": True,
}
# On Soft-RoCE, UCX's check of the destination GID drops its own handshake, with or without our ucx.conf.
PERFTEST = """
export UCX_TLS=rc_verbs,ud_verbs UCX_UD_VERBS_ETH_DGID_CHECK=n
timeout 120 ucx_perftest >/dev/null & until ss -Hltn sport 13337 | grep -q .; do sleep 1; done
timeout 120 ucx_perftest 127.0.0.1 -t ucp_put_bw -s 65536 -n 100 -w 1; wait
"""


@pytest.fixture(scope="module")
def machine():
    with Guest.running("gpufabric-libraries", system=debian.image_with("ucx-utils", "libcurl4")) as guest:
        guest.shell(f"mkdir -p /etc/ucx /etc/apptainer && printf '{PACKAGED}' > /etc/ucx/ucx.conf")
        guest.shell("echo 'mount home = yes' > /etc/apptainer/apptainer.conf")
        yield guest


def packets_sent(machine):
    counter = "/sys/class/infiniband/{}/ports/1/hw_counters/sent_pkts"
    return [int(machine.shell(f"cat {counter.format(device)}")) for device in ("mlx5_0", "mlx5_1", "mlx5_2")]


def test_site_takes_one_reboot_and_the_driver_runs_with_the_options(play, machine, node, tmp_path):
    play("site", **VARIABLES)
    assert machine.boots() == 2
    assert node.file("/proc/driver/nvidia/params").contains('RegistryDwords: "PeerMappingOverride=1;"')
    assert not finding_ids(tmp_path, machine.name) & {"ibgda_inactive", "reboot_pending", "container_unconfigured"}
    assert node.file("/var/backups/gpufabric/etc/ucx/ucx.conf").content_string == PACKAGED
    assert play("site", "-vvv", **VARIABLES).module_runs == 1


def test_ucx_info_shows_our_values(machine):
    shown = set(machine.shell("ucx_info -c").splitlines())
    assert {"UCX_NET_DEVICES=mlx5_2:1", "UCX_IB_GID_INDEX=1", "UCX_RC_VERBS_TRAFFIC_CLASS=96"} <= shown


def test_ucx_perftest_moves_data_on_the_chosen_device_alone(machine):
    before = packets_sent(machine)
    assert "Final:" in machine.shell(PERFTEST)
    excluded, management, rail = (now - earlier for now, earlier in zip(packets_sent(machine), before))
    assert (excluded, management) == (0, 0)
    assert rail >= 100 * 65536 / 4096  # the rail's packets hold 4 KiB


def test_mooncake_moves_data_on_the_chosen_device_alone(machine, tmp_path):
    needed = ["mooncake/engine.so", "mooncake/libasio.so", "mooncake/libetcd_wrapper.so"]
    libraries = "mooncake_transfer_engine_non_cuda.libs"
    run("tar", "-cf", tmp_path / "mooncake.tar", "-C", programs.from_pypi("mooncake"), *needed, libraries)
    machine.upload(tmp_path / "mooncake.tar", "/opt")
    machine.upload(LAB / "mooncake_transfer.py", "/opt")
    before = packets_sent(machine)
    shown = machine.shell("cd /opt && tar -xf mooncake.tar && timeout 120 bash -lc 'python3 mooncake_transfer.py' 2>&1")
    assert "The peer has received every byte." in shown
    excluded, management, rail = (now - earlier for now, earlier in zip(packets_sent(machine), before))
    assert (excluded, management) == (0, 0)
    assert rail >= 2**20 / 4096


def test_a_login_shell_and_a_unit_get_the_variables(machine):
    assert machine.shell("bash -lc 'echo $NVSHMEM_HCA_LIST'") == "mlx5_2:1\n"
    unit = "systemd-run --quiet --pipe -p EnvironmentFile=/etc/gpufabric/libraries.env"
    assert machine.shell(f"{unit} printenv NVSHMEM_IB_ENABLE_IBGDA") == "1\n"


def test_the_boot_unit_renews_the_files(machine, node):
    machine.shell("rdma dev set mlx5_2 name renamed && systemctl restart gpufabric-nccl")
    for path in ("/etc/ucx/ucx.conf", "/etc/profile.d/gpufabric.sh", "/etc/gpufabric/apptainer-etc-nccl.conf"):
        assert node.file(path).contains("renamed:1")


def test_without_the_variables_all_of_it_goes(play, machine, node):
    play("site", rdma_exclude=["mlx5_0"], verify_selftest=False)
    assert node.file("/etc/ucx/ucx.conf").content_string == PACKAGED
    assert node.file("/etc/apptainer/apptainer.conf").content_string == "mount home = yes\n"
    assert machine.shell("find /etc/containers /etc/enroot /etc/gpufabric -type f") == "/etc/gpufabric/settings.json\n"
    assert "ibgda" not in machine.shell("ls /etc/modprobe.d")
    at_boot = machine.shell("unmkinitramfs /boot/initrd.img-* /tmp/initramfs && cat /tmp/initramfs/etc/modprobe.d/*")
    assert "nouveau" in at_boot
    assert "PeerMappingOverride" not in at_boot
    assert machine.boots() == 2
