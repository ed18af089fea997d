"""An NVSwitch host with an old, hand-made stack, taken over by site.

One host's story, in order.
"""

import pytest

from lab import playbook
from lab.guest import Guest
from lab.packages import BROKEN_FABRIC

# The traces by which MLNX_OFED and a runfile are known, with stand-ins for their uninstallers.
OLD_STACK = """
set -e
script() { printf '#!/bin/sh\\n%s\\n' "$2" > $1; chmod +x $1; }
script /usr/bin/ofed_info 'echo MLNX_OFED_LINUX-5.8-3.0.7.0:'
script /usr/sbin/ofed_uninstall.sh 'echo ofed "$@" >> /root/removed; rm /usr/bin/ofed_info $0'
script /usr/bin/nvidia-uninstall 'echo runfile "$@" >> /root/removed; rm $0'
apt-get -q update
apt-get -qy install linux-headers-$(uname -r) /srv/lab/legacy/*.deb
systemctl enable --now nv_peer_mem
"""
# At each boot: the GPUs become GB200s, and the SMBus controller a ConnectX that manages NVSwitches.
NVLINK = """
set -e
mkdir /opt/bridge && cd /opt/bridge
echo 0x15b3 > vendor; echo 0x1021 > device; echo 0x020700 > class; echo SMDL=SW_MNG > vpd
echo 'echo 0x2941 > /run/lab-gpu/device; mount --bind /opt/bridge /sys/bus/pci/devices/0000:00:1f.3' > /opt/relabel
sed -i '/^ExecStart=/a ExecStart=sh /opt/relabel' /etc/systemd/system/lab-hardware.service
sh /opt/relabel
"""
SECURE_BOOT = """
mount -t tmpfs stand-in /sys/firmware && mkdir -p /sys/firmware/efi/efivars &&
printf '\\6\\0\\0\\0\\1' > /sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
"""
SOURCES = {"ofed_source": "nvidia", "nvidia_driver_source": "nvidia"}
LEAVE = {**SOURCES, "ofed_remove_existing": True, "nvidia_driver_remove_existing": True}
SET = ["nvidia-open", "nvidia-fabricmanager", "nvidia-imex", "libnvidia-nscq"]


@pytest.fixture(scope="module")
def machine():
    with Guest.running("gpufabric-takeover") as guest:
        guest.shell(OLD_STACK)
        guest.shell(NVLINK)
        yield guest


def loaded(machine):
    return {line.split()[0] for line in machine.shell("cat /proc/modules").splitlines()}


def test_preflight_names_every_cause_at_once_and_changes_nothing(play, machine):
    machine.shell(SECURE_BOOT)
    run = play("site", **SOURCES, fails=True)
    machine.shell("umount /sys/firmware")
    causes = ["Secure Boot is on", "ofed_remove_existing=true", "nvidia_driver_remove_existing=true"]
    assert [cause for cause in causes if cause not in run.text] == []
    assert run.count("changed") == 0


def test_with_leave_the_old_stack_gives_way_in_one_reboot(play, machine, node, tmp_path):
    assert "nv_peer_mem" in loaded(machine)
    play("site", **LEAVE, nvidia_driver_version="580.95.05")
    assert playbook.report(tmp_path, machine.name)["status"] == "passed"
    assert machine.boots() == 2
    assert machine.shell("cat /root/removed") == "ofed --force\nrunfile --silent\n"
    assert loaded(machine) & {"nv_peer_mem", "nvidia_peermem"} == {"nvidia_peermem"}
    assert "nv_peer_mem" not in machine.shell("dkms status; ls /etc/systemd/system/*.wants")


def test_the_companions_are_at_the_drivers_version_and_no_upgrade_splits_them(machine, node):
    assert {node.package(name).version for name in SET} == {"580.95.05-1"}
    assert node.service("nvidia-fabricmanager").is_running
    assert not node.service("nvidia-imex").is_enabled  # it has no node list
    assert node.package("nvlsm").is_installed
    assert "ib_umad" in loaded(machine)
    assert "Inst " not in machine.shell("apt-get --simulate dist-upgrade")


def test_a_dead_fabric_manager_fails_the_host_until_site_can_start_it(play, machine, tmp_path):
    machine.shell(f"touch {BROKEN_FABRIC} && ! systemctl restart nvidia-fabricmanager")
    play("verify", fails=True)
    assert playbook.finding_ids(tmp_path, machine.name, "error") == {"fabric_manager_down"}
    machine.shell(f"rm {BROKEN_FABRIC}")
    play("site", **LEAVE)


def test_a_deliberate_change_moves_the_companions_too(play, node):
    play("site", **LEAVE, nvidia_driver_version="580.178.04")
    assert {node.package(name).version for name in SET} == {"580.178.04-1"}
    assert play("site", **LEAVE).count("changed") == 0
