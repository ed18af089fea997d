"""Kernel modules: those that run, those installed for a kernel, and the DKMS trees behind them."""

from __future__ import annotations

import re

from ..common import BUILD_ERROR
from ..facts import DkmsTree, InstalledModule, LoadedModule, PeerMemory
from . import tools
from .tools import ToolError
from .tree import Tree

PEER_MEMORY_SYMBOL = "ib_register_peer_memory_client"
PEER_MEMORY_MODULES = ("ib_uverbs", "ib_core", "mlx_compat")  # a client of that API depends on one of these
_WATCHED = (
    "nvidia",
    "nvidia_peermem",
    "nv_peer_mem",
    "nouveau",
    "amdgpu",
    "mlx_compat",
    "mlx5_core",
    "ib_core",
    "ib_umad",
)


def read_loaded(tree: Tree) -> dict[str, LoadedModule]:
    # Only the first word of a line: a name also shows among other modules' holders.
    listed = {line.partition(" ")[0]: line for line in tree.lines("/proc/modules")}
    loaded: dict[str, LoadedModule] = {
        name: {
            "version": tree.value(f"/sys/module/{name}/version"),
            "srcversion": tree.value(f"/sys/module/{name}/srcversion"),
        }
        for name in _WATCHED
        if name in listed or any(tree.exists(f"/sys/module/{name}/{file}") for file in ("initstate", "version"))
    }
    if "amdgpu" in listed:
        loaded["amdgpu"]["uses_rdma"] = any("amdgpu," in listed.get(name, "") for name in PEER_MEMORY_MODULES)
    return loaded


def read_dependencies(tree: Tree, kernel: str | None) -> dict[str, list[str]]:
    """Return each module file of a kernel, with the files that it needs."""
    rows = (line.partition(":") for line in tree.lines(f"/lib/modules/{kernel}/modules.dep"))
    return {path: needs.split() for path, colon, needs in rows if colon}


def read_names(tree: Tree, kernel: str) -> list[str]:
    """Return which of the stack's modules a kernel has."""
    names = {module_name(path) for path in read_dependencies(tree, kernel) if not _is_kernels_amdgpu(path)}
    return [name for name in _WATCHED if name in names]


def module_name(path: str) -> str:
    """Return the name that a module file has once loaded. Debian ships nvidia_peermem as nvidia-current-peermem.ko."""
    name = _stem(path).replace("-", "_")
    return re.sub(r"^nvidia_(current|tesla)(_[0-9]+)?(_open)?", "nvidia", name) if name.startswith("nvidia_") else name


def read_installed(tree: Tree, kernel: str | None, dependencies: dict[str, list[str]]) -> dict[str, InstalledModule]:
    installed: dict[str, InstalledModule] = {}
    for path, needs in dependencies.items():
        name = module_name(path)
        if name in _WATCHED and name not in installed and not _is_kernels_amdgpu(path):
            file = path if path.startswith("/") else f"/lib/modules/{kernel}/{path}"
            info = _module_info(tree, file)
            installed[name] = {
                "path": file,
                "modprobe_name": _stem(path),
                "depends": [module_name(need) for need in needs],
                "version": info.get("version"),
                "srcversion": info.get("srcversion"),
                "license": info.get("license"),
            }
    return installed


def _is_kernels_amdgpu(path: str) -> bool:
    """Return whether a module file is the kernel's own amdgpu.

    Nearly every kernel has an amdgpu of its own. Only the one that DKMS builds counts as installed.
    """
    return path.startswith("kernel/") and "/amdgpu.ko" in path


def _module_info(tree: Tree, file: str) -> dict[str, str]:
    try:
        return dict(re.findall(r"^(\w+): +(.*)$", tools.run(tree, "modinfo", file) or "", re.MULTILINE))
    except ToolError as error:
        tree.failures["modules"] = str(error)
        return {}


def read_peer_memory(tree: Tree, kernel: str | None, installed: dict[str, InstalledModule]) -> PeerMemory:
    """Return who offers the peer-memory API for this kernel, and which build of it the GPU's driver expects."""
    ofed_trees = [f"/usr/src/{directory}/{kernel}" for directory in ("ofa_kernel/*", "ofa_kernel-dkms/*", "ofa_kernel")]
    default = tree.resolve("/usr/src/ofa_kernel/default")
    # DOCA 3.2 keeps the trees in ofa_kernel-dkms, and links to them.
    other_kernel = re.fullmatch(r"/usr/src/ofa_kernel(?:-dkms)?/(?:[^/]+/)?([0-9]+\.[0-9]+\.[^/]+)", default)
    default_kernel = other_kernel[1] if other_kernel and tree.exists(default) else None
    if default_kernel is None:
        ofed_trees.append(default)
    ofed_tables = [path for directory in ofed_trees for path in tree.glob(f"{directory}/Module.symvers")]
    tables = [*ofed_tables, f"/lib/modules/{kernel}/build/Module.symvers"]
    exported = next(filter(None, (_checksum(tree.text(table)) for table in tables)), None)
    peermem = installed.get("nvidia_peermem") or installed.get("amdgpu")
    # It fails where the kernel keeps no checksums, or keeps them in a format of its own, as Ubuntu's 6.8 does.
    imports = tools.try_run(tree, "modprobe", "--dump-modversions", peermem["path"]) if peermem else None
    found: PeerMemory = {
        "offered": bool(exported) or PEER_MEMORY_SYMBOL in (tree.text(f"/lib/modules/{kernel}/modules.symbols") or ""),
        "exported_checksum": exported,
        "imported_checksum": _checksum(imports),
        "default_tree_kernel": default_kernel,
    }
    if peermem and ofed_tables and tree.exists(peermem["path"]) and not found["imported_checksum"]:
        found["ofed_is_newer"] = tree.changed_at(ofed_tables[0]) > tree.changed_at(peermem["path"])
    return found


def read_dkms(tree: Tree, kernel: str | None) -> list[DkmsTree]:
    trees: list[DkmsTree] = []
    for source in tree.glob("/var/lib/dkms/*/[0-9]*/source"):
        directory = source.rpartition("/")[0]
        name, version = directory.split("/")[-2:]
        log = f"{directory}/build/make.log"
        # DKMS moves the log away when a build succeeds.
        error = next((line.strip()[:500] for line in tree.lines(log) if BUILD_ERROR.search(line)), None)
        attempt = re.search(r"for kernel (\S+)", "".join(tree.lines(log)[:1]))
        active = [tree.link(path) or "" for path in tree.glob(f"/var/lib/dkms/{name}/kernel-{kernel}-*")]
        installed = any(target.startswith(f"{version}/{kernel}/") for target in active)
        trees.append(
            {
                "name": name,
                "version": version,
                "installed": installed,
                "error": error,
                "log": log if error else None,
                "failed_kernel": attempt[1] if attempt else None,
            }
        )
        if installed and (built := tree.glob(f"{directory}/{kernel}/*/module/*")):
            trees[-1]["built_at"] = max(map(tree.changed_at, built))
    return trees


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".ko")[0]


def _checksum(symbol_table: str | None) -> str | None:
    if not symbol_table or PEER_MEMORY_SYMBOL not in symbol_table:
        return None
    match = re.search(rf"^0x([0-9a-f]+)\s+{PEER_MEMORY_SYMBOL}\b", symbol_table, re.MULTILINE)
    return f"{int(match[1], 16):08x}" if match else None
