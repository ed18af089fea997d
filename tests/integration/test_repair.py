"""A stub peermem on a busy host, an owed reboot, and ACS on real config space.

One host's story, in order.
"""

import pytest

from lab.guest import Guest
from lab.playbook import finding_ids, interrupting, report

ROOT_PORTS = ["0000:40:00.0", "0000:80:00.0"]


@pytest.fixture(scope="module")
def machine():
    with Guest.running("gpufabric-repair") as guest:
        yield guest


def test_a_driver_built_first_has_a_stub(play, machine, node, tmp_path):
    play("site", "--tags", "nvidia_driver", rdma_gpudirect="dmabuf", rdma_reboot=False)
    assert "Invalid argument" in node.run("modprobe nvidia_peermem").stderr
    play("verify", rdma_gpudirect="peermem", fails=True)
    assert "peermem_stub" in finding_ids(tmp_path, machine.name, "error")


def test_a_real_verbs_user_defers_the_repair(play, machine, node, tmp_path):
    machine.shell("systemd-run --unit job ib_write_bw -d mlx5_0")
    run = play("site")
    assert report(tmp_path, machine.name)["status"] == "deferred"
    assert run.count("changed") == 0
    assert node.service("job").is_running
    assert machine.boots() == 1
    machine.shell("systemctl stop job")


def test_a_run_killed_before_its_reboot_leaves_it_owed(play, machine, tmp_path):
    play("site", env=interrupting(before="Check for jobs and failed builds before the reboot"), fails=True)
    play("verify", fails=None)
    assert "reboot_pending" in finding_ids(tmp_path, machine.name)
    assert machine.boots() == 1


def test_the_next_run_takes_it_and_the_rebuilt_module_loads(play, machine, node, tmp_path):
    play("site")
    assert report(tmp_path, machine.name)["status"] == "passed"
    assert machine.boots() == 2
    assert node.file("/sys/module/nvidia_peermem/initstate").content_string == "live\n"


def acs_control(node):
    return [int(node.check_output("setpci -s %s ECAP_ACS+6.w", port), 16) for port in ROOT_PORTS]


def test_acs_redirect_is_cleared_in_config_space_and_again_at_boot(play, machine, node, tmp_path):
    machine.pose_as_bare_metal()
    # Only QEMU's root ports have ACS, and only the management NIC is reached through them.
    choice = {"nccl_ib_hca": "mlx5_1"}
    redirect = "; ".join(f"setpci -s {port} ECAP_ACS+6.w=001d" for port in ROOT_PORTS)
    machine.shell(redirect)
    play("verify", fails=None, **choice)
    assert "acs_enabled" in finding_ids(tmp_path, machine.name)
    play("site", "--tags", "host_tuning", host_tuning_acs=True, **choice)
    assert acs_control(node) == [0x11, 0x11]
    # Firmware sets the bits again at each boot.
    machine.shell(f"sed -i '/^ExecStart=/a ExecStart=sh -c \"{redirect}\"' /etc/systemd/system/lab-hardware.service")
    machine.shell("sed -i '/^Before=/s/$/ gpufabric-acs.service/' /etc/systemd/system/lab-hardware.service")
    machine.reboot()
    assert acs_control(node) == [0x11, 0x11]


def test_a_play_with_no_handler_of_its_own_can_notify_ours(own_play, machine):
    boots = machine.boots()
    own_play("""
  roles: [gpufabric.rdma.rdma]
  tasks:
    - {debug: {msg: Firmware is flashed.}, changed_when: true, notify: reboot node}
""")
    assert machine.boots() == boots + 1
