"""The variables of the ofed role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import boolean, choice, list_of, matching

_package = matching(r"[a-z0-9][a-z0-9.+_-]*(=[0-9][\w.+:~*-]*)?", "a package name, or name=version")


@dataclass(frozen=True)
class OfedVariables:
    doca_ofed_package: str = variable(
        "doca-ofed",
        _package,
        "The DOCA profile to install, such as `doca-ofed` or `doca-all`. `name=version` pins it, and names the"
        " release as well.",
    )
    ofed_source: str = variable(
        "auto",
        choice("auto", "nvidia", "preconfigured", "inbox", "existing"),
        "`nvidia` (its repository or a mirror), `preconfigured` (a repository that the host has), `inbox` or"
        " `existing` (no change). `auto` is `existing` where someone else installed OFED, and `nvidia` in an image"
        " and on a host with NVIDIA's NICs. It is `inbox` on other hosts, beside another vendor's RDMA device, and"
        " where someone else's GPU driver has GPUDirect already.",
    )
    ofed_version: str | None = variable(
        None,
        matching(r"\d+\.\d+\.\d+(-\d+)?", "a DOCA release, such as 3.2.3 or 3.2.1-044418"),
        "The DOCA release. Unset, a host keeps the release that it has. A new host gets that of the other hosts with"
        " the same GPUs, or else the one that suits its kernel.",
    )
    ofed_extra_packages: tuple[str, ...] = variable(
        [],
        list_of(values.package_name),
        "More packages from DOCA's repository, which move with its release. `mlnx-nfsrdma-dkms` keeps NFS over RDMA"
        " working, and `mlnx-nvme-dkms` NVMe over RDMA.",
    )
    ofed_mirror: str | None = variable(
        None, values.url, "A mirror of `https://linux.mellanox.com/public/repo/doca`, with the same layout."
    )
    ofed_repo_url: str | None = variable(
        None, values.url, "The full address of one repository, for a mirror with another layout."
    )
    ofed_repo_suite: str | None = variable(
        None,
        values.apt_suite,
        "For an apt mirror that is not flat, its suite and components as in sources.list, such as `noble main`.",
    )
    ofed_key_urls: tuple[str, ...] = variable(
        [], list_of(values.url), "The addresses of the signing keys. Unset, NVIDIA's key under `public_keys/`."
    )
    ofed_key_fingerprints: tuple[str, ...] = variable(
        [],
        list_of(values.fingerprint),
        "The fingerprints of the keys to trust. Unset, NVIDIA's.",
    )
    ofed_remove_existing: bool = variable(False, boolean, "Whether an old MLNX_OFED may be uninstalled first.")
