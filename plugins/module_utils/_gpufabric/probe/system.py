"""The operating system: release, kernel, boot state and limits."""

from __future__ import annotations

import os
import re

from .. import paths
from ..common import Data
from .tree import Tree

_EFI_VARIABLES = "/sys/firmware/efi/efivars"
_DKMS_CERTIFICATES = ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub")
_DKMS_KEYS = ("/var/lib/shim-signed/mok/MOK.priv", "/var/lib/dkms/mok.key")
_HYPERVISORS = re.compile(r"QEMU|KVM|VMware|Xen|Virtual Machine|OpenStack", re.IGNORECASE)
_ELF_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64", 0x15: "ppc64le", 0x16: "s390x", 0xF3: "riscv64"}
_PASSTHROUGH = re.compile(r"\b(iommu=pt|iommu\.passthrough=1)\b")


def read_os(tree: Tree) -> Data:
    text = tree.text("/etc/os-release") or tree.text("/usr/lib/os-release") or ""
    release = dict(re.findall(r"""^(\w+)=["']?([^"'\r\n]*)""", text, re.MULTILINE))
    product = " ".join(tree.value(f"/sys/class/dmi/id/{name}") or "" for name in ("sys_vendor", "product_name"))
    return {
        "id": release.get("ID"),
        "like": release.get("ID_LIKE", "").split(),
        "version": release.get("VERSION_ID"),
        "architecture": _architecture(tree),
        "virtual": bool(_HYPERVISORS.search(product)) or " hypervisor" in (tree.text("/proc/cpuinfo") or ""),
        "contained": is_contained(tree),
        "systemd": tree.exists("/run/systemd/system"),
    }


def read_kernel(tree: Tree, wanted: str | None, contained: bool) -> Data:
    """`wanted` is a release, `newest`, or None for the running one."""
    running = tree.value("/proc/sys/kernel/osrelease") or tree.value("/proc/version", r"Linux version (\S+) .*")
    installed = [path.split("/")[3] for path in tree.glob("/lib/modules/*/modules.dep")]
    if wanted == "newest" or (wanted is None and (running is None or (contained and running not in installed))):
        target = installed[-1] if installed else None
    else:
        target = wanted or running
    initramfs = tree.glob(f"/boot/initrd.img-{target}") + tree.glob(f"/boot/initramfs-{target}.img")
    return {
        "running": running,
        "target": target,
        "installed": installed,
        "headers": tree.exists(f"/lib/modules/{target}/build/Makefile"),
        "initramfs": next(iter(initramfs), None),
    }


def read_boot(tree: Tree, kernel: Data, module_files: list[str]) -> Data:
    """What a reboot would change. `module_files` are those that early boot must see."""
    blocklists = tree.glob(paths.MODPROBE.format("*"))
    # A packaged module keeps its build date as mtime, so ask when it arrived.
    arrivals = [status.st_ctime for status in map(tree.stat, module_files) if status]
    newest_input = max([*arrivals, *map(tree.changed_at, blocklists)], default=0.0)
    initramfs = tree.stat(kernel["initramfs"]) if kernel["initramfs"] else None
    loader = tree.glob("/boot/grub*/grub.cfg") + tree.glob("/boot/loader/entries/*.conf")
    read_at_boot = [f"/lib/modules/{kernel['target']}/modules.dep", *blocklists, *loader, kernel["initramfs"]]
    booted = re.search(r"^btime ([0-9]+)$", tree.text("/proc/stat") or "", re.MULTILINE)
    last_change = max(tree.changed_at(path) for path in read_at_boot if path)
    return {
        "id": tree.value("/proc/sys/kernel/random/boot_id"),
        "changed_since_boot": not booted or last_change >= int(booted[1]),
        "initramfs_stale": bool(initramfs and initramfs.st_ctime < newest_input),
        "loader": loader,
        "passthrough_configured": any(_PASSTHROUGH.search(tree.text(path) or "") for path in loader),
        "passthrough_active": bool(_PASSTHROUGH.search(tree.text("/proc/cmdline") or "")),
        "secure_boot": any(
            (tree.data(path) or b"")[-1:] == b"\1" for path in tree.glob(f"{_EFI_VARIABLES}/SecureBoot-*")
        ),
        "dkms_key_enrolled": _dkms_key_enrolled(tree),
    }


def read_memlock(tree: Tree) -> Data:
    """The configured limits as text, `default` where nothing sets one, and None where nothing can be read."""
    pam_files = tree.glob("/etc/security/limits.conf") + tree.glob("/etc/security/limits.d/*.conf")
    pam = {"soft": "default", "hard": "default"}
    for path in pam_files:
        for kind, value in re.findall(r"^\s*\*\s+(soft|hard|-)\s+memlock\s+(\S+)", tree.text(path) or "", re.MULTILINE):
            pam.update(
                {key: "unlimited" if value in ("infinity", "-1") else value for key in pam if kind in (key, "-")}
            )
    drop_ins = tree.glob("/usr/lib/systemd/system.conf.d/*.conf") + tree.glob("/etc/systemd/system.conf.d/*.conf")
    systemd_files = tree.glob("/etc/systemd/system.conf") + sorted(drop_ins, key=os.path.basename)
    systemd = ["default"]
    for path in systemd_files:
        systemd += re.findall(r"^\s*DefaultLimitMEMLOCK\s*=\s*(\S+)", tree.text(path) or "", re.MULTILINE)
    return {
        "pam": next((value for value in pam.values() if value != "unlimited"), "unlimited") if pam_files else None,
        "systemd": systemd[-1].partition(":")[0] if systemd_files or tree.exists("/etc/systemd") else None,
    }


def read_signing_keys(tree: Tree) -> Data:
    """Where the private keys for modules lie: those that DKMS generates, and the operator's own."""
    own = [path for path in _dkms_setting(tree, "mok_signing_key") if path not in _DKMS_KEYS]
    return {"generated": list(filter(tree.exists, _DKMS_KEYS)), "own": list(filter(tree.exists, own))}


def read_free_mib(tree: Tree) -> Data:
    free = {}
    for directory in ("/usr", "/var", "/boot") if tree.is_live else ():
        if tree.exists(directory):
            usage = os.statvfs(directory)
            free[directory] = usage.f_bavail * usage.f_frsize // 2**20
    return free


def _architecture(tree: Tree) -> str | None:
    """That of the programs, which in a foreign chroot is not the kernel's."""
    header = (tree.data("/usr/bin/env") or b"")[:20]
    if header[:4] == b"\x7fELF" and len(header) == 20:
        return _ELF_MACHINES.get(header[18], "unknown")
    return os.uname().machine if tree.is_live else tree.value("/proc/sys/kernel/arch")


def is_contained(tree: Tree) -> bool:
    """A container or a chroot, which has no kernel of its own to load modules into or to reboot."""
    if any(map(tree.exists, ("/run/systemd/container", "/run/.containerenv", "/.dockerenv"))):
        return True
    if not tree.is_live:
        return False
    init_root = tree.stat("/proc/1/root")
    return not tree.exists("/proc/self") or bool(init_root and not os.path.samestat(init_root, os.stat("/")))


def _dkms_setting(tree: Tree, name: str) -> list[str]:
    return [
        found
        for path in tree.glob("/etc/dkms/framework.conf") + tree.glob("/etc/dkms/framework.conf.d/*.conf")
        for found in re.findall(rf"""^{name}=["']?(/[^"'\s]+)""", tree.text(path) or "", re.MULTILINE)
    ]


def _dkms_key_enrolled(tree: Tree) -> bool:
    patterns = ("/sys/firmware/efi/mok-variables/MokListRT", f"{_EFI_VARIABLES}/MokListRT*", f"{_EFI_VARIABLES}/db-*")
    trusted = b"".join(tree.data(path) or b"" for pattern in patterns for path in tree.glob(pattern))
    chosen = _dkms_setting(tree, "mok_certificate")
    certificate = next(filter(None, map(tree.data, chosen[-1:] or _DKMS_CERTIFICATES)), None)
    return certificate is not None and certificate in trusted
