"""The variables of the amd_driver role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import choice, list_of, matching

RELEASE = r"\d{1,2}\.\d+(\.\d+)?"


@dataclass(frozen=True)
class AmdDriverVariables:
    amd_driver_source: str = variable(
        "auto",
        choice("auto", "amd", "preconfigured", "existing"),
        "Where amdgpu-dkms comes from: `amd` (AMD's repository or a mirror), `preconfigured` (such a repository that"
        " the host already has) or `existing` (no change). `auto` is `amd` on a host with Instinct GPUs, unless"
        " someone else installed a driver or the kernel's own driver already works.",
    )
    amd_driver_version: str | None = variable(
        None,
        matching(RELEASE, 'a release of AMD\'s driver in quotes, such as "30.20.1"'),
        "The release, as named in `https://repo.radeon.com/amdgpu`. Unset, a host keeps the release that it has. A new"
        " host gets that of the other hosts with the same GPUs, or else 30.20.1 (31.60 from kernel 6.17).",
    )
    amd_driver_extra_packages: tuple[str, ...] = variable(
        [], list_of(values.package_name), "More packages from the driver's repository, such as `amdgpu-dkms-headers`."
    )
    amd_driver_mirror: str | None = variable(
        None, values.url, "A mirror of `https://repo.radeon.com`, with its `amdgpu` and `rocm` directories."
    )
    amd_driver_repo_url: str | None = variable(
        None, values.url, "The full address of one repository, for a mirror with another layout."
    )
    amd_driver_repo_suite: str | None = variable(
        None,
        values.apt_suite,
        "For an apt mirror at `amd_driver_repo_url` that is not flat, its suite and components, such as `noble main`.",
    )
    amd_driver_key_urls: tuple[str, ...] = variable(
        [], list_of(values.url), "The addresses of the signing keys. Unset, `rocm/rocm.gpg.key` of AMD or the mirror."
    )
    amd_driver_key_fingerprints: tuple[str, ...] = variable(
        [], list_of(values.fingerprint), "The fingerprints of the keys to trust. Unset, AMD's."
    )
