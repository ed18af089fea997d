"""A guest under real Secure Boot, which starts with no signing key.

One host's story, in order.
"""

import re

import pytest

from lab import boot_loader, debian
from lab.guest import Guest
from lab.playbook import report

PASSWORD = "lab"


@pytest.fixture(scope="module")
def machine():
    with Guest.running("gpufabric-secure-boot", system=debian.image_with("openssl", "mokutil")) as guest:
        boot_loader.use_secure_boot(guest)
        assert guest.shell("mokutil --sb-state") == "SecureBoot enabled\n"
        yield guest


def test_check_mode_names_the_stop_and_makes_no_key(play, node):
    assert "DKMS has no signing key" in play("site", "--check", fails=True).text
    assert not node.file("/var/lib/dkms/mok.key").exists


def test_site_makes_a_key_and_names_the_command_that_enrols_it(play, machine, node):
    (command,) = set(re.findall(r"Run `(mokutil .*?)`", play("site", fails=True).text))
    assert node.file("/var/lib/dkms/mok.key").mode == 0o600
    assert not node.file("/var/lib/gpufabric").exists
    assert play("site", fails=True).count("changed") == 0
    machine.shell(f"printf '{PASSWORD}\\n{PASSWORD}\\n' | {command}")
    boot_loader.confirm_key(machine, PASSWORD)


def test_the_signed_modules_then_load(play, machine, tmp_path):
    play("site")
    assert report(tmp_path, machine.name)["status"] == "passed"
    assert machine.shell("cat /sys/module/nvidia_peermem/initstate") == "live\n"
    assert machine.shell("modinfo -F signer nvidia_peermem") == "DKMS module signing key\n"


def test_the_kernel_does_refuse_a_module_that_is_not_signed(machine, node):
    machine.shell("rmmod nvidia_peermem && strip --strip-debug -o /root/unsigned.ko $(modinfo -n nvidia_peermem)")
    assert node.run("insmod /root/unsigned.ko").failed
    assert "unsigned module" in machine.shell("dmesg")
