"""What the next boot would bring, and the keys with which it would accept modules."""

from __future__ import annotations

import re

from .. import paths
from ..facts import Boot, InstalledModule, Kernel, SigningKeys
from .tree import Tree

_EFI_VARIABLES = "/sys/firmware/efi/efivars"
_DKMS_CERTIFICATES = ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub")
_DKMS_KEYS = ("/var/lib/shim-signed/mok/MOK.priv", "/var/lib/dkms/mok.key")
_PASSTHROUGH = re.compile(r"\b(iommu=pt|iommu\.passthrough=1)\b")
_GRUB_KERNEL_LINE = re.compile(r"^[ \t]*linux(?:efi|16)?[ \t].*", re.MULTILINE)


def read_boot(tree: Tree, kernel: Kernel, modules: dict[str, InstalledModule]) -> Boot:
    """Return what a reboot would change."""
    blocklists = tree.glob(paths.MODPROBE.format("*"))
    loader = tree.glob("/boot/grub*/grub.cfg") + tree.glob("/boot/loader/entries/*.conf")
    read_at_boot = [f"/lib/modules/{kernel['target']}/modules.dep", *blocklists, *loader, kernel["initramfs"]]
    booted = re.search(r"^btime ([0-9]+)$", tree.text("/proc/stat") or "", re.MULTILINE)
    last_change = max(tree.changed_at(path) for path in read_at_boot if path)
    return {
        "id": tree.value("/proc/sys/kernel/random/boot_id"),
        "time": int(booted[1]) if booted else 0,
        "changed_since_boot": not booted or last_change >= int(booted[1]),
        "initramfs_stale": is_initramfs_stale(tree, kernel, modules),
        "loader": loader,
        "passthrough_configured": bool(_PASSTHROUGH.search(_boot_entry(tree, loader, kernel["target"]))),
        "passthrough_active": bool(_PASSTHROUGH.search(tree.text("/proc/cmdline") or "")),
        "secure_boot": any(
            (tree.data(path) or b"")[-1:] == b"\1" for path in tree.glob(f"{_EFI_VARIABLES}/SecureBoot-*")
        ),
        "dkms_key_enrolled": _dkms_key_enrolled(tree),
        "lockdown": tree.value("/sys/kernel/security/lockdown", r".*\[(integrity|confidentiality)\].*") is not None,
    }


def is_initramfs_stale(tree: Tree, kernel: Kernel, modules: dict[str, InstalledModule]) -> bool:
    """Return whether it is older than OFED's modules, amdgpu or the managed blocklists, which early boot must see."""
    changes = [tree.changed_at(path) for path in tree.glob(paths.MODPROBE.format("*"))]
    for name in ("mlx_compat", "amdgpu"):
        if name in modules and (module := tree.stat(modules[name]["path"])):
            changes.append(module.st_ctime)  # a packaged module keeps its build date as mtime, so ask when it arrived
    initramfs = tree.stat(kernel["initramfs"]) if kernel["initramfs"] else None
    return initramfs is not None and initramfs.st_ctime < max(changes, default=0.0)


def _boot_entry(tree: Tree, loader: list[str], kernel: str | None) -> str:
    """Return the text of the first entry for this kernel.

    Another kernel's, a rescue entry or a comment says nothing of it.
    """
    entries: list[str] = []
    for path in loader:
        text = re.sub(r"(?m)^[ \t]*#.*", "", tree.text(path) or "")
        entries += _GRUB_KERNEL_LINE.findall(text) if path.endswith("grub.cfg") else [text]
    for entry in entries:
        if re.search(rf"[-/]{re.escape(kernel or '')}(\s|/|$)", entry):
            return entry
    return entries[0] if entries else ""


def read_signing_keys(tree: Tree) -> SigningKeys:
    """Return where the private keys for modules lie: those that DKMS generates, and the operator's own."""
    own = [path for path in _dkms_setting(tree, "mok_signing_key") if path not in _DKMS_KEYS]
    return {
        "generated": list(filter(tree.exists, _DKMS_KEYS)),
        "own": list(filter(tree.exists, own)),
        "certificate": _dkms_certificate(tree),
        "configured": bool(own or set(_dkms_setting(tree, "mok_certificate")) - set(_DKMS_CERTIFICATES)),
    }


def _dkms_certificate(tree: Tree) -> str | None:
    chosen = _dkms_setting(tree, "mok_certificate")
    return next(filter(tree.data, chosen[-1:] or _DKMS_CERTIFICATES), None)


def _dkms_setting(tree: Tree, name: str) -> list[str]:
    return [
        found
        for path in tree.glob("/etc/dkms/framework.conf") + tree.glob("/etc/dkms/framework.conf.d/*.conf")
        for found in re.findall(rf"""^{name}=["']?(/[^"'\s]+)""", tree.text(path) or "", re.MULTILINE)
    ]


def _dkms_key_enrolled(tree: Tree) -> bool:
    patterns = ("/sys/firmware/efi/mok-variables/MokListRT", f"{_EFI_VARIABLES}/MokListRT*", f"{_EFI_VARIABLES}/db-*")
    trusted = b"".join(tree.data(path) or b"" for pattern in patterns for path in tree.glob(pattern))
    path = _dkms_certificate(tree)
    certificate = tree.data(path) if path else None
    return certificate is not None and certificate in trusted
