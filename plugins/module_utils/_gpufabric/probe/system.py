"""The operating system: release, kernel and limits."""

from __future__ import annotations

import os
import re

from .. import paths
from ..facts import Kernel, OperatingSystem
from .tree import Tree

_HYPERVISORS = re.compile(r"QEMU|KVM|VMware|Xen|Virtual Machine|OpenStack", re.IGNORECASE)
_ELF_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64", 0x15: "ppc64le", 0x16: "s390x", 0xF3: "riscv64"}


def read_os(tree: Tree) -> OperatingSystem:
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


def read_kernel(tree: Tree, wanted: str | None, contained: bool) -> Kernel:
    """Return the running kernel and the one to build for.

    `wanted` is a release, `newest`, or None for the running one.
    """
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


def read_compiler(tree: Tree, kernel: str | None) -> str | None:
    config = tree.text(f"/boot/config-{kernel}") or ""
    found = re.search(r'^CONFIG_CC_VERSION_TEXT="\S*(gcc-[0-9]+) ', config, re.MULTILINE)
    return found[1] if found else None


def read_uptime(tree: Tree) -> float | None:
    seconds = tree.value("/proc/uptime", r"([0-9]+\.[0-9]+) .*")
    return float(seconds) if seconds else None


def read_memory_mib(tree: Tree) -> int | None:
    total = re.search(r"^MemTotal:\s*([0-9]+) kB", tree.text("/proc/meminfo") or "", re.MULTILINE)
    return int(total[1]) // 1024 if total else None


def read_free_mib(tree: Tree) -> dict[str, int]:
    free = {}
    for directory in ("/usr", "/var", "/boot", paths.DKMS_STATE):
        if tree.is_live and tree.exists(directory):
            usage = os.statvfs(directory)
            free[directory] = usage.f_bavail * usage.f_frsize // 2**20
    return free


def _architecture(tree: Tree) -> str | None:
    """Return the architecture of the programs, which in a foreign chroot is not the kernel's."""
    header = (tree.data("/usr/bin/env") or b"")[:20]
    if header[:4] == b"\x7fELF" and len(header) == 20:
        return _ELF_MACHINES.get(header[18], "unknown")
    return os.uname().machine if tree.is_live else tree.value("/proc/sys/kernel/arch")


def is_contained(tree: Tree) -> bool:
    """Return whether this is a container or a chroot, which has no kernel of its own to load modules into."""
    if any(map(tree.exists, ("/run/systemd/container", "/run/.containerenv", "/.dockerenv"))):
        return True
    if not tree.is_live:
        return False
    init_root = tree.stat("/proc/1/root")
    return not tree.exists("/proc/self") or bool(init_root and not os.path.samestat(init_root, os.stat("/")))
