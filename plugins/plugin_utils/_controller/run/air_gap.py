"""What to copy into a network without internet access, so that site can run there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....module_utils._gpufabric.common import Data, printable
from ....module_utils._gpufabric.output.text import paragraphs
from ..install import amd_release, doca_release, repository, sources
from ..install.platform import package_manager, platform_of
from ..install.record import AMD_DRIVER, install_record
from ..install.repository import Repository
from ..ranges import host_ranges
from ..work.host import Host
from ..work.items import Packages
from . import chain
from .preflight import stop_on

_FROM_NVIDIA = ("doca", "driver", "dkms")  # names of work
_HEADINGS = {
    "repositories": "Mirror these repositories whole, with their signed indexes",
    "keys": "Copy these signing keys",
    "distribution": "The distribution's mirror must offer these packages, with their dependencies",
}
_CONTROLLER = """On the controller:
  ansible-core, and the tarballs that `ansible-galaxy collection download` fetches for this collection and
  community.general. Then set the mirror of each repository, such as ofed_mirror, as docs/mirrors.md shows."""


def downloads_of(host: Host) -> dict[str, list[str]]:
    """Return a host's entries under each heading. No repository is asked, and the variables' mirrors are ignored."""
    prefixes = ("ofed", "nvidia_driver", "amd_driver", "rdma_epel", "container_toolkit")
    upstream: Data = {f"{prefix}_{name}": None for prefix in prefixes for name in ("mirror", "repo_url")}
    upstream.update({f"{prefix}_key_urls": () for prefix in prefixes})
    upstream["amd_driver_repo_suite"] = None
    host = Host(host.facts, replace(host.settings, **upstream), peers=host.peers)
    steps = chain.plan_steps(host, chain.CHAIN)
    stop_on([error for name in ("ofed", "nvidia_driver", "amd_driver") for error in steps[name].errors])
    installs = [item for step in steps.values() for item in step.items if isinstance(item, Packages)]
    system = " ".join(str(host.facts["os"][key]) for key in ("id", "version", "architecture"))
    own = list(_repositories(host))
    return {
        "repositories": [f"{each.url}/" for each in own],
        "keys": [url for each in own for url in each.key_urls],
        "distribution": [
            f"{spec} ({system})"
            for item in installs
            if item.state == "present"
            and item.name not in ("toolkit", "amdgpu")
            and not (item.name in _FROM_NVIDIA and _is_nvidias(item.name, host))
            for spec in item.specs
        ],
    }


def _is_nvidias(work: str, host: Host) -> bool:
    return (sources.of_driver if work == "driver" else sources.of_rdma_stack)(host).source == "nvidia"


def _repositories(host: Host) -> Iterator[Repository]:
    facts, settings, architecture = host.facts, host.settings, host.facts["os"]["architecture"]
    has_doca, has_driver = _is_nvidias("doca", host), _is_nvidias("driver", host)
    if has_doca:
        yield repository.doca(platform_of(facts), architecture, doca_release.choose(host).directory, settings)
    if has_driver:
        yield repository.cuda(platform_of(facts), architecture, settings)
    if has_amds := sources.of_amd_driver(host).source == "amd":
        release = amd_release.choose(host, install_record(host, AMD_DRIVER))
        yield from amd_release.repositories(host, release.name).values()
    if settings.container_toolkit_install:
        yield repository.toolkit(package_manager(facts), architecture, settings)
    if (has_doca or has_driver or has_amds) and package_manager(facts) == "dnf" and settings.rdma_epel:
        yield repository.epel(platform_of(facts), architecture, settings)


def air_gap_text(downloads: Mapping[str, Mapping[str, list[str]]]) -> str:
    """Return the text of air-gap.txt.

    `downloads` is by host. An entry names its hosts, unless all of them need it.
    """
    parts = []
    for kind, heading in _HEADINGS.items():
        users = defaultdict(list)
        for host, own in downloads.items():
            for entry in dict.fromkeys(own[kind]):
                users[entry].append(host)
        lines = [
            printable(f"  {entry}" if len(hosts) == len(downloads) else f"  {entry}  for {host_ranges(hosts)}")
            for entry, hosts in users.items()
        ]
        parts.append("\n".join([f"{heading}:", *lines]) if lines else "")
    return paragraphs(*parts, _CONTROLLER)
