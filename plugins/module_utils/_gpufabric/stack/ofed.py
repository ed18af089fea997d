"""The RDMA stack: DOCA-OFED, or the distribution's own."""

from __future__ import annotations

import re

from .. import paths
from ..common import Data, InputError, to_document
from . import dkms, packages, preflight, repository, state
from .packages import Package
from .platform import Platform, platform_of
from .step import Host, Step

_INBOX = {
    "apt": ("rdma-core", "ibverbs-providers", "ibverbs-utils", "infiniband-diags"),
    "dnf": ("rdma-core", "libibverbs", "libibverbs-utils", "infiniband-diags"),
}
_MEMBERS = ["doca-*", "mlnx-*"]


def source(host: Host) -> str:
    if host.settings.ofed_source != "auto":
        return host.settings.ofed_source
    claimed = host.claim(paths.OFED_CLAIM).get("source")
    if claimed in ("nvidia", "preconfigured"):
        return str(claimed)
    return "existing" if state.has_ofed(host.facts) else claimed or "nvidia"


def intended_gpudirect(host: Host) -> str:
    """`peermem` or `dmabuf`, once this step is done."""
    if host.settings.rdma_gpudirect == "auto" and source(host) in ("nvidia", "preconfigured"):
        return "peermem"
    return state.gpudirect(host.facts, host.settings)


def plan(step: Step) -> None:
    chosen = source(step.host)
    if chosen == "existing":
        step.notes.append("The RDMA stack is left as it is.")
    elif chosen == "inbox":
        _inbox(step, platform_of(step.host.facts))
    else:
        _doca(step, platform_of(step.host.facts), chosen)


def _inbox(step: Step, platform: Platform) -> None:
    if state.has_ofed(step.host.facts):
        raise InputError("ofed_source is inbox, but OFED is installed. Remove OFED first, or set ofed_source=existing.")
    step.write(paths.OFED_CLAIM, to_document({"source": "inbox"}))
    packages.finish_interrupted(step)
    wanted = packages.missing(step.host.facts, map(Package, _INBOX[platform.manager]))
    packages.install_from_distribution(step, platform.manager, wanted)


def _profile(host: Host, chosen: str) -> tuple[Package, str]:
    """The profile package, and the release whose repository has it."""
    settings = host.settings
    name, _, pin = settings.doca_ofed_package.partition("=")
    pinned_release = re.match(r"\d+\.\d+\.\d+", pin)
    release = pinned_release[0] if pinned_release else settings.ofed_version
    release_is_known = chosen == "nvidia" and not settings.ofed_repo_url and name.startswith("doca-")
    return Package(name, pin or (release if release_is_known else None)), release


def _doca(step: Step, platform: Platform, chosen: str) -> None:
    host, facts, manager = step.host, step.host.facts, platform.manager
    profile, release = _profile(host, chosen)
    pending = packages.missing(facts, [profile])
    tools = packages.build_tools(host, manager)
    if pending:
        preflight.before_building(step)
        preflight.before_replacing_rdma(step)
        _remove_legacy(step)

    ours = (
        repository.doca(platform, facts["os"]["architecture"], release, host.settings) if chosen == "nvidia" else None
    )
    key = ours and repository.key_record(host, ours, host.claim(paths.OFED_CLAIM))
    answer = None
    with step.collecting_errors():
        if pending or (ours and not key):
            answer = repository.ask(host, ours, manager, [profile.name, *_MEMBERS])
        if answer:
            where = ours.url if ours else "The host's package configuration"
            packages.require_offered(pending, answer, where, "Correct ofed_version or doca_ofed_package.")
    if ours and answer:
        key = repository.add_key(step, ours, answer)

    if ours and not key:
        step.notes.append(f"The key of {ours.url} is fetched when site runs.")
    else:
        step.write(paths.OFED_CLAIM, to_document({"source": chosen, "key": key}))
    if ours:
        repository.add_source(step, ours)
    else:
        repository.remove_source(step, "doca")
    if ours and manager == "apt":
        lines = ("# DKMS stays the distribution's.", "Package: dkms", "Pin: release l=DOCA-HOST*", "Pin-Priority: -1")
        step.configure(paths.APT_PREFERENCES.format("doca"), *lines)

    packages.finish_interrupted(step)
    packages.install_from_distribution(step, manager, tools)
    packages.install(step, manager, pending + (_strays(facts, answer, profile) if pending and answer else []), answer)
    if not pending:
        dkms.build(step, dkms.ofed_tree(facts))
    # Not started: reloading the stack would drop a session that runs over it.
    step.service("openibd")


def _strays(facts: Data, answer: Data, profile: Package) -> list[Package]:
    """Parts of another release, which a package manager would not downgrade unasked."""
    return [
        Package(name, packages.newest(Package(name), answer))
        for name, version in packages.on_disk(facts).items()
        if name != profile.name and name in answer["versions"] and not packages.newest(Package(name, version), answer)
    ]


def _remove_legacy(step: Step) -> None:
    ofed = step.host.facts["ofed"]
    if ofed["legacy"] and step.host.settings.ofed_remove_existing:
        step.run("remove MLNX_OFED", "/usr/sbin/ofed_uninstall.sh", "--force", disruptive=True)
    elif ofed["legacy"]:
        step.errors.append(
            f"MLNX_OFED {ofed['version']} is installed, and DOCA-OFED cannot go over it. Run"
            " `/usr/sbin/ofed_uninstall.sh --force`, or set ofed_remove_existing=true to have that done."
        )
