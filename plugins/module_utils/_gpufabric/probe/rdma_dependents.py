"""What is built against the installed RDMA stack, and so stops working when OFED replaces that."""

from __future__ import annotations

import re

from ..facts import OfedDependents
from .modules import module_name
from .tree import Tree

# OFED brings its own build of these, or they are judged by their use below.
_OFED_MODULE = re.compile(r"ib_|iw_|mlx|rdma|rpcrdma|svcrdma|xprtrdma|nvmet?_rdma|smc|knem|nvidia|nv_peer_mem")
# The kernel's own users of RDMA. rdma-core loads some of them on every host, so being loaded says nothing.
_IN_TREE = {
    "nvme_rdma": "nvme",
    "nvmet_rdma": "nvme",
    "rpcrdma": "nfs",
    "rds_rdma": None,
    "9pnet_rdma": None,
    "rtrs_core": None,
    "ksmbd": None,
}
_OVER_RDMA = re.compile(r"(^|[\s,=])rdma6?([\s,]|$)|@o2ib")
_NVME_OVER_RDMA = re.compile(r"""^[^#\n]*(-t|--transport|"transport"\s*:|"trtype"\s*:)[\s="]*rdma""", re.MULTILINE)
_NVME_CONFIGURATION = ("/etc/nvme/discovery.conf", "/etc/nvme/config.json", "/etc/nvmet/config.json")


def read_ofed_dependents(tree: Tree, dependencies: dict[str, list[str]]) -> OfedDependents:
    """Return the modules and the storage that use RDMA now, or that will after the next boot."""
    installed = {
        module_name(path)
        for path, needs in dependencies.items()
        if not path.startswith("kernel/") and any("/ib_core." in need for need in needs)
    }
    holders = tree.names("/sys/module/ib_core/holders")
    loaded = {name for name in holders if "O" in (tree.value(f"/sys/module/{name}/taint") or "")}
    in_use = _modules_in_use(tree, holders)
    mounts = _mounts(tree)
    return {
        "modules": sorted(name for name in installed | loaded if not _OFED_MODULE.match(name))
        + [name for name in in_use if _IN_TREE[name] is None],
        "mounts": [point for point, is_nfs in mounts.items() if not is_nfs],
        "nfs": [point for point, is_nfs in mounts.items() if is_nfs] + _other_nfs(tree)
        or [name for name in in_use if _IN_TREE[name] == "nfs"],
        "nvme": _nvme(tree) or [name for name in in_use if _IN_TREE[name] == "nvme"],
    }


def _modules_in_use(tree: Tree, holders: list[str]) -> list[str]:
    """Return the modules that are in use.

    A module whose count of users cannot be read is taken to be in use.
    """
    users = dict(re.findall(r"^(\S+) \S+ (\S+)", tree.text("/proc/modules") or "", re.MULTILINE))
    return [
        name
        for name in _IN_TREE
        if (name in users or name in holders) and (tree.value(f"/sys/module/{name}/refcnt") or users.get(name)) != "0"
    ]


def _mounts(tree: Tree) -> dict[str, bool]:
    """Return each mount point over RDMA, mounted or not, and whether it is NFS."""
    mounts = {}
    for line in tree.lines("/etc/fstab") + tree.lines("/proc/mounts"):
        source, point, kind, options = [*line.partition("#")[0].split(), "", "", "", ""][:4]
        if _OVER_RDMA.search(options) or "@o2ib" in source:
            mounts[point] = kind.startswith("nfs")
    for unit in tree.glob("/etc/systemd/system/*.mount"):
        keys = dict(re.findall(r"^(\w+) *= *(.*\S)", tree.text(unit) or "", re.MULTILINE))
        if _OVER_RDMA.search(keys.get("Options", "")) or "@o2ib" in keys.get("What", ""):
            mounts[keys.get("Where", unit)] = keys.get("Type", "").startswith("nfs")
    return mounts


def _other_nfs(tree: Tree) -> list[str]:
    """Return the files that show automounts or a server over RDMA."""
    files = [*tree.glob("/etc/auto[._]*"), *tree.glob("/etc/auto.master.d/*"), "/proc/fs/nfsd/portlist"]
    return [path for path in files if any(_OVER_RDMA.search(line.partition("#")[0]) for line in tree.lines(path))]


def _nvme(tree: Tree) -> list[str]:
    """Return the controllers, the target's ports and the configuration files that use RDMA."""
    transports = tree.glob("/sys/class/nvme/*/transport") + tree.glob("/sys/kernel/config/nvmet/ports/*/addr_trtype")
    active = [path.rpartition("/")[0] for path in transports if tree.value(path) == "rdma"]
    return active + [path for path in _NVME_CONFIGURATION if _NVME_OVER_RDMA.search(tree.text(path) or "")]
