"""The bare Debian systems that guests, containers and chroots start from."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from .shell import LAB, cached, run, say, write

# The compiler and DKMS are preinstalled, as unpacking them under emulation takes minutes.
PACKAGES = """
    systemd-sysv udev dbus kmod iproute2 procps openssh-server python3 python3-apt zstd
    dkms gcc rdma-core infiniband-diags ibverbs-utils ibverbs-providers
    grub2-common pciutils perftest iputils-ping
"""
# depmod reads every module on each DKMS install, so the rest of the kernel's 4,000 are deleted.
MODULES = """
    virtio_pci virtio_blk virtio_net ext4 crc32c_generic crc32_generic autofs4 efivarfs nouveau
    rdma_rxe rdma_ucm ib_umad ib_uverbs 8021q vrf vxlan bridge bonding veth dummy overlay igb igbvf
"""

UNIT = """\
[Unit]
Description=Lab stand-in: {name}
RequiresMountsFor=/srv/lab
Before=ssh.service network-online.target
ConditionVirtualization={where}
[Service]
Type={kind}
RemainAfterExit=yes
ExecStart=/srv/lab/boot/{name}
[Install]
WantedBy=multi-user.target
"""
FILES = {
    "etc/hostname": "lab\n",
    # A container has /srv/lab mounted for it.
    "etc/systemd/system/srv-lab.mount": "[Unit]\nConditionVirtualization=vm\n[Mount]\nWhat=/dev/vdb\nWhere=/srv/lab\n",
    "etc/initramfs-tools/conf.d/lab": "MODULES=list\nCOMPRESSLEVEL=1\nRESUME=none\n",
    "etc/dracut.conf.d/lab.conf": "hostonly=no\ncompress=zstd\n",
    "etc/initramfs-tools/modules": "virtio_pci\nvirtio_blk\next4\ncrc32c_generic\n",
    "etc/ssh/sshd_config.d/lab.conf": "AuthorizedKeysFile /srv/lab/ssh_key.pub\nStrictModes no\nUsePAM no\n",
    "etc/apt/sources.list": "deb [trusted=yes] file:/srv/distribution ./\n",
    # Stands in for udev, which loads nouveau for a real GPU. Both obey the blocklist.
    "etc/modules-load.d/lab-gpu.conf": "nouveau\n",
    "etc/systemd/system/lab-mirror.service": UNIT.format(name="mirror", where="yes", kind="forking"),
    "etc/systemd/system/lab-hardware.service": UNIT.format(name="hardware", where="vm", kind="oneshot"),
}


class System(NamedTuple):
    suite: str = "bookworm"
    initramfs: str = "initramfs-tools"


USUAL = System()


def image(system=USUAL):
    """A directory with `root` (the tree) and `disk.raw` (the same as a file system)."""
    return cached("-".join(["image", *system]), [LAB / "image.py"], lambda directory: _build(directory, system))


def kernel(system=USUAL):
    return _kernel_of(image(system) / "root")


def _kernel_of(root):
    (modules,) = (root / "lib/modules").iterdir()
    return modules.name


def _build(directory, system):
    say(f"building the image of Debian {system.suite} (about two minutes, once)")
    root = directory / "root"
    packages = [*PACKAGES.split(), system.initramfs, "linux-image-amd64", "linux-headers-amd64"]
    downloads = "linux-headers-amd64 linux-headers-$(ls /lib/modules)"
    run(
        "mmdebstrap",
        "--variant=apt",
        f"--include={','.join(packages)}",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        "--dpkgopt=force-unsafe-io",
        '--essential-hook=mkdir -p "$1/etc/initramfs-tools/conf.d"',
        '--essential-hook=echo MODULES=list > "$1/etc/initramfs-tools/conf.d/lab"',
        '--customize-hook=mkdir "$1/srv/distribution"',
        f"--customize-hook=chroot \"$1\" sh -c 'cd /srv/distribution && apt-get download {downloads}'",
        system.suite,
        root,
    )
    release = _kernel_of(root)
    prune_modules(root, release)
    for path, content in FILES.items():
        write(root / path, content)
    (root / "srv/lab").mkdir()
    # The roles install the kernel's real headers, from a repository inside the image.
    distribution = root / "srv/distribution"
    write(distribution / "Packages", run("apt-ftparchive", "packages", ".", cwd=distribution))
    run("chroot", root, "dpkg", "--purge", "linux-headers-amd64", f"linux-headers-{release}")
    run("chroot", root, "systemctl", "enable", "lab-mirror", "lab-hardware")
    run("chroot", root, "systemctl", "mask", "apt-daily.timer", "apt-daily-upgrade.timer", "e2scrub_reap.service")
    run("chroot", root, "usermod", "--password", "*", "root")
    if system.initramfs == "dracut":
        run("chroot", root, "dracut", "--force", f"/boot/initrd.img-{release}", release)
    else:
        run("chroot", root, "update-initramfs", "-u", "-k", release)
    (root / "etc/resolv.conf").write_text("")
    run("mke2fs", "-q", "-t", "ext4", "-d", root, directory / "disk.raw", "8G")


def prune_modules(root, release):
    modules = root / "lib/modules" / release
    wanted = set(MODULES.split())
    keep = set()
    for line in (modules / "modules.dep").read_text().splitlines():
        path, _, needs = line.partition(":")
        name = Path(path).name.partition(".ko")[0]  # Debian 13's end in .ko.xz
        if name.replace("-", "_") in wanted:
            keep |= {path, *needs.split()}
    with tempfile.TemporaryDirectory(dir=modules) as aside:
        shutil.move(modules / "kernel", aside)
        for path in keep:
            (modules / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(Path(aside, path), modules / path)
    run("depmod", "--basedir", root, release)
