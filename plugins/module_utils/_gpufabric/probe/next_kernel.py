"""Which kernel the next boot takes. Unattended upgrades often leave a newer one waiting."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field

from ..common import natural_order
from ..facts import Kernel, KernelBuild, NextKernel
from . import boot, modules, system
from .tree import Tree

_MENU_LINE = re.compile(r"\s*(menuentry|submenu)\s(.*)")
_KERNEL_LINE = re.compile(r"^\s*linux(?:efi|16)?\s+\S*vmlinuz-(\S+)", re.MULTILINE)


@dataclass
class _Entry:
    names: list[str]  # its title and its id
    kernel: str | None = None
    submenu: list[_Entry] = field(default_factory=list)


def read_next_kernel(tree: Tree, kernels: Kernel) -> NextKernel | None:
    """Return GRUB's choice, or else the newest kernel in /boot. None if the kernel comes from elsewhere."""
    chosen = _grub_default(tree)
    in_boot = [release for release in kernels["installed"] if tree.exists(f"/boot/vmlinuz-{release}")]
    release = chosen or (in_boot[-1] if in_boot else None)
    if release is None:
        return None
    found: NextKernel = {"release": release, "guessed": chosen is None, "modules": modules.read_names(tree, release)}
    if release != kernels["target"]:
        found["build"] = _read_build(tree, release)
    return found


def _read_build(tree: Tree, release: str) -> KernelBuild:
    kernel = system.read_kernel(tree, release, contained=False)
    installed = modules.read_installed(tree, release, modules.read_dependencies(tree, release))
    return {
        "kernel": kernel,
        "compiler": system.read_compiler(tree, release),
        "initramfs_stale": boot.is_initramfs_stale(tree, kernel, installed),
        "modules": installed,
        "peer_memory": modules.read_peer_memory(tree, release, installed),
        "dkms": modules.read_dkms(tree, release),
    }


def _grub_default(tree: Tree) -> str | None:
    path = next(iter(tree.glob("/boot/grub*/grub.cfg")), None)
    if path is None:
        return None
    config = tree.text(path) or ""
    saved = dict(re.findall(r"^(\w+)=(.*)$", tree.text(f"{posixpath.dirname(path)}/grubenv") or "", re.MULTILINE))
    # The last one is for an ordinary boot. Those before it are for `grub-reboot`.
    default = ["0", *re.findall(r'^\s*set default="?(.*?)"?$', config, re.MULTILINE)][-1]
    if "saved_entry" in default:
        default = saved.get("saved_entry", "0")
    uses_entry_files = re.search(r"^\s*blscfg\b", config, re.MULTILINE)
    menu = (_entry_files(tree) if uses_entry_files else []) + _menu(config)
    entry = _find(menu, saved.get("next_entry") or default) or _find(menu, "0")
    return entry.kernel if entry else None


def _menu(config: str) -> list[_Entry]:
    menu: list[_Entry] = []
    open_menu, entry = menu, _Entry([])
    for line in config.splitlines():
        if start := _MENU_LINE.match(line):
            entry = _Entry([single or double for single, double in re.findall(r"""'([^']*)'|"([^"]*)\"""", start[2])])
            open_menu.append(entry)
            if start[1] == "submenu":
                open_menu = entry.submenu
        elif kernel := _KERNEL_LINE.match(line):
            entry.kernel = kernel[1]
        elif line.startswith("}"):  # grub-mkconfig indents all that is inside a submenu
            open_menu = menu
    return menu


def _entry_files(tree: Tree) -> list[_Entry]:
    """Return the boot entries of EL.

    EL keeps each entry in a file, and lists the newest first.
    """
    entries = []
    for path in tree.glob("/boot/loader/entries/*.conf"):
        text = tree.text(path) or ""
        titles = re.findall(r"^title\s+(.*\S)", text, re.MULTILINE)
        kernel = _KERNEL_LINE.search(text)
        entries.append(_Entry([*titles, posixpath.basename(path).removesuffix(".conf")], kernel[1] if kernel else None))
    return sorted(entries, key=lambda entry: natural_order(entry.kernel or ""), reverse=True)


def _find(menu: list[_Entry], choice: str) -> _Entry | None:
    """Find a boot entry.

    `choice` is a position, a title or an id; or several, joined by `>`, that lead through submenus.
    """
    first, *rest = choice.split(">", 1)
    for position, entry in enumerate(menu):
        if first == str(position) or first in entry.names:
            return _find(entry.submenu, rest[0]) if rest else entry
    return None
