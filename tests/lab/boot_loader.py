"""Real boot loaders for a guest, which QEMU otherwise hands its kernel."""

import shlex
import shutil
from pathlib import Path

from . import debian
from .shell import write

_INSTALL_GRUB = """
set -e
options=$(sed 's/root=[^ ]* rw //' /proc/cmdline)
printf 'GRUB_TIMEOUT=0\\nGRUB_TERMINAL=console\\nGRUB_CMDLINE_LINUX="%s"\\n' "$options" > /etc/default/grub
echo '/dev/vda / ext4 defaults 0 0' > /etc/fstab
grub-install --force /dev/vda  # the disk has no partition table
update-grub
"""
_SIGNED = {
    "BOOTX64.EFI": "/usr/lib/shim/shimx64.efi.signed",
    "mmx64.efi": "/usr/lib/shim/mmx64.efi.signed",
    "grubx64.efi": "/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed",
}
_OVMF = Path("/usr/share/OVMF")


def use_grub(guest):
    """The guest's image needs grub-pc-bin."""
    guest.shell(_INSTALL_GRUB)
    guest.boot_from_disk()


def boot_once(guest, release):
    """Reboot into this kernel, and leave the newest as GRUB's default."""
    options = guest.shell("cut -d' ' -f2- /proc/cmdline").strip()
    script = f"linux /boot/vmlinuz-{release} {options}\ninitrd /boot/initrd.img-{release}\nboot"
    guest.shell(f"cp /boot/grub/grub.cfg /root && echo {shlex.quote(script)} > /boot/grub/grub.cfg")
    guest.reboot()
    guest.shell("mv /root/grub.cfg /boot/grub")
    assert guest.shell("uname -r").strip() == release


def use_secure_boot(guest):
    """Through OVMF with Microsoft's keys, and Debian's signed shim and GRUB."""
    partition, signed = guest.directory / "esp", _signed_programs()
    (partition / "EFI/BOOT").mkdir(parents=True)
    for name, path in _SIGNED.items():
        shutil.copy(f"{signed}{path}", partition / "EFI/BOOT" / name)
    release, options = guest.shell("uname -r; cat /proc/cmdline").splitlines()
    kernel, initramfs = f"/boot/vmlinuz-{release}", f"/boot/initrd.img-{release}"
    write(
        partition / "EFI/debian/grub.cfg",
        f"search --file --set=root {kernel}\nlinux {kernel} {options}\ninitrd {initramfs}\nboot\n",
    )
    variables = shutil.copy(f"{signed}{_OVMF}/OVMF_VARS_4M.ms.fd", guest.directory)
    guest.boot_from_disk(
        *["-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"],
        *["-drive", f"if=pflash,format=raw,readonly=on,file={signed}{_OVMF}/OVMF_CODE_4M.secboot.fd"],
        *["-drive", f"if=pflash,format=raw,file={variables}"],
        *["-drive", f"id=esp,if=none,format=raw,readonly=on,file=fat:{partition}"],
        *["-device", "virtio-blk-pci,bus=pcie.0,drive=esp"],
    )


def confirm_key(guest, password):
    """Reboot, and do in shim's key manager what an operator does at the console."""
    boots = guest.boots()
    guest.shell("systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot")
    guest.press("spc", after="Press any key to perform MOK management")
    guest.press("down", "ret", after="Enroll MOK")
    guest.press("down", "ret", after="View key 0")
    guest.press("down", "ret", after="Enroll the key(s)?")
    guest.press(*password, "ret", after="Password:")
    guest.press("ret", after="Reboot")
    guest.wait_for_boot(boots + 1)


def _signed_programs():
    """Unpacked, not installed: a boot loader's package would set itself up on the machine that runs the tests."""
    return debian.unpacked("ovmf", "shim-signed", "shim-helpers-amd64-signed", "grub-efi-amd64-signed")
