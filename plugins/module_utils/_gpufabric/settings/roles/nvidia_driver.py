"""The variables of the nvidia_driver role."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...common import InputError
from .. import values
from ..declaration import variable
from ..values import boolean, choice, integer, list_of, matching


@values.reader("a mapping of the module's options to their values")
def _options(value: object) -> dict[str, str]:
    options = {}
    for name, item in values.mapping(value).items():
        spelled = values.spelled_boolean(item)
        options[name if name.startswith("NVreg_") else f"NVreg_{name}"] = str(
            item if spelled is None else int(spelled)
        ).strip()
    if not all(re.fullmatch(r"\w+=[\w.,:;=/-]+", f"{name}={item}", re.ASCII) for name, item in options.items()):
        raise InputError(
            "must map options to single words or numbers, such as NVreg_RestrictProfilingToAdminUsers to 0"
        )
    return options


_address = matching(r"[A-Za-z0-9:][\w.:-]*", "an IP address or a host name")


@dataclass(frozen=True)
class NvidiaDriverVariables:
    nvidia_driver_source: str = variable(
        "auto",
        choice("auto", "nvidia", "preconfigured", "distribution", "existing"),
        "`nvidia` (its CUDA repository or a mirror), `preconfigured` (such a repository that the host has),"
        " `distribution` or `existing` (no change). `auto` is `nvidia` on a bare host and `existing` where someone"
        " else installed a driver.",
    )
    nvidia_driver_branch: int | None = variable(
        None,
        integer(400, 999),
        "The driver branch, such as 580. Unset, a host keeps the driver that it has. A new host gets the version of"
        " the other hosts with the same GPUs, or else the newest of branch 580. The version is locked, and later runs"
        " do not move it.",
    )
    nvidia_driver_version: str | None = variable(
        None,
        matching(r"\d{3}\.\d+(\.\d+)?", 'a driver version in quotes, such as "580.178.04"'),
        "The driver version, which overrides the branch. Changing it upgrades or downgrades the driver and its"
        " companions. With two parts, such as `580.95`, it is the newest that starts so.",
    )
    nvidia_driver_modules: str = variable(
        "auto",
        choice("auto", "open", "proprietary"),
        "Which kernel modules to install. `auto` is open unless the GPUs are older than Turing.",
    )
    nvidia_driver_compute_only: bool = variable(
        False,
        boolean,
        "Whether to leave out the X, OpenGL and Vulkan parts of NVIDIA's packages. Those that a host has are kept.",
    )
    nvidia_driver_extra_packages: tuple[str, ...] = variable(
        [],
        list_of(values.package_name),
        "More packages from the driver's repository, such as `nvidia-gds`. One that carries the driver's version moves"
        " with it.",
    )
    nvidia_driver_options: dict[str, str] = variable(
        {}, _options, "The options of the nvidia module, by name. One that the running driver lacks takes a reboot."
    )
    nvidia_driver_imex_group: str | None = variable(
        None,
        values.text,
        "The inventory group that is this host's NVLink domain, such as one NVL72 rack. IMEX gets its hosts as its node"
        " list, and the driver makes a channel.",
    )
    nvidia_driver_imex_nodes: tuple[str, ...] = variable(
        [],
        list_of(_address),
        "IMEX's node list. Unset, the `ansible_host`, or else the inventory name, of each host in that group.",
    )
    nvidia_driver_mirror: str | None = variable(
        None,
        values.url,
        "A mirror of `https://developer.download.nvidia.com/compute/cuda/repos`, with the same layout.",
    )
    nvidia_driver_repo_url: str | None = variable(
        None, values.url, "The full address of one repository, for a mirror with another layout."
    )
    nvidia_driver_repo_suite: str | None = variable(
        None,
        values.apt_suite,
        "For an apt mirror that is not flat, its suite and components as in sources.list, such as `noble main`.",
    )
    nvidia_driver_key_urls: tuple[str, ...] = variable(
        [], list_of(values.url), "The addresses of the signing keys. Unset, NVIDIA's key beside the packages."
    )
    nvidia_driver_key_fingerprints: tuple[str, ...] = variable(
        [],
        list_of(values.fingerprint),
        "The fingerprints of the keys to trust. Unset, NVIDIA's.",
    )
    nvidia_driver_persistenced: bool = variable(
        True, boolean, "Whether to run nvidia-persistenced with persistence mode on."
    )
    nvidia_driver_remove_existing: bool = variable(
        False, boolean, "Whether a driver from NVIDIA's runfile may be uninstalled first."
    )
