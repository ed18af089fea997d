"""The variables of the container_toolkit role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import boolean, list_of, matching


@dataclass(frozen=True)
class ContainerToolkitVariables:
    container_toolkit_install: bool = variable(
        False,
        boolean,
        "Whether to install NVIDIA's container toolkit, and give Docker and containerd its runtime. False leaves an"
        " installed toolkit alone.",
    )
    container_toolkit_version: str | None = variable(
        None,
        matching(r"\d+\.\d+\.\d+", "a version, such as 1.19.1"),
        "The version of its four packages. Unset, a host keeps the one that it has, and a new host gets the newest.",
    )
    container_toolkit_mirror: str | None = variable(
        None,
        values.url,
        "A mirror of `https://nvidia.github.io/libnvidia-container`, with the same layout. None is needed where the"
        " driver's repository or the host's own sources offer the toolkit.",
    )
    container_toolkit_repo_url: str | None = variable(
        None, values.url, "The full address of one repository, for a mirror with another layout."
    )
    container_toolkit_repo_suite: str | None = variable(
        None,
        values.apt_suite,
        "For an apt mirror that is not flat, its suite and components as in sources.list, such as `noble main`.",
    )
    container_toolkit_key_urls: tuple[str, ...] = variable(
        [], list_of(values.url), "The addresses of the signing keys. Unset, NVIDIA's `gpgkey` at the mirror's top."
    )
    container_toolkit_key_fingerprints: tuple[str, ...] = variable(
        [], list_of(values.fingerprint), "The fingerprints of the keys to trust. Unset, NVIDIA's."
    )
