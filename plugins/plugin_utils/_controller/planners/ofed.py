"""The RDMA stack: DOCA-OFED, or the distribution's own."""

from __future__ import annotations

import re

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.facts import Facts, is_our_file
from ....module_utils._gpufabric.state import stack
from ..install import build_tools, dkms, earlier_version, packages, repository, requirements
from ..install.packages import Package
from ..install.platform import Platform, package_manager, platform_of
from ..install.record import InstallRecord, KeyRecord, install_record
from ..install.repository import Repository
from ..work.host import Host, Offered
from ..work.items import Command
from ..work.step import Step

_INBOX = {
    "apt": ("rdma-core", "ibverbs-providers", "ibverbs-utils", "infiniband-diags"),
    "dnf": ("rdma-core", "libibverbs", "libibverbs-utils", "infiniband-diags"),
}
_MEMBERS = ["doca-*", "mlnx-*"]
# doca-ofed names some of these at an exact version. The distributions have packages of the same names.
_BUNDLED = ["openmpi", "ucx", "ucx-*", "sharp", "hcoll", "mft", "kernel-mft*", "iser-dkms", "isert-dkms", "srp-dkms"]
_BUILT_AFTER_OFED = ("iser", "isert", "srp")
_DOCA_SOURCES = ("nvidia", "preconfigured")


def source(host: Host) -> str:
    if host.settings.ofed_source != "auto":
        return host.settings.ofed_source
    recorded = install_record(host, paths.OFED_RECORD).get("source")
    if recorded not in _DOCA_SOURCES and stack.has_ofed(host.facts):
        return "existing"
    return recorded or "nvidia"


def installs_doca(host: Host) -> bool:
    return source(host) in _DOCA_SOURCES


def intended_gpudirect(host: Host) -> str:
    """`peermem` or `dmabuf`, once this step is done."""
    if host.settings.rdma_gpudirect == "auto" and installs_doca(host):
        return "peermem"
    return stack.gpudirect(host.facts, host.settings)


def intended_release(host: Host) -> str | None:
    """The DOCA release that this step wants, if it is known."""
    return _profile(host, source(host))[0].version if installs_doca(host) else None


def plan(step: Step) -> None:
    chosen = source(step.host)
    if chosen == "existing":
        step.notes.append("The RDMA stack is left as it is.")
        step.delete_record(paths.OFED_EARLIER)
    elif chosen == "inbox":
        _inbox(step, platform_of(step.host.facts))
    else:
        _doca(step, platform_of(step.host.facts), chosen)
    step.delete_others([paths.DKMS_OVERRIDE.format(name) for name in _BUILT_AFTER_OFED])


def plan_restore(step: Step) -> None:
    earlier_version.restore(step, paths.OFED_EARLIER, plan)


def _inbox(step: Step, platform: Platform) -> None:
    if stack.has_ofed(step.host.facts):
        raise InputError("ofed_source is inbox, but OFED is installed. Remove OFED first, or set ofed_source=existing.")
    step.write(paths.OFED_RECORD, to_document(InstallRecord(source="inbox")))
    packages.finish_interrupted(step)
    wanted = packages.missing(step.host.facts, map(Package, _INBOX[platform.manager]))
    packages.install_from_distribution(step, "inbox", wanted)


def _doca(step: Step, platform: Platform, chosen: str) -> None:
    host, facts = step.host, step.host.facts
    profile, release = _profile(host, chosen)
    pending = packages.missing(facts, [profile])
    if pending:
        requirements.before_installing(step)
        requirements.before_doca(step, profile.version or "", from_nvidia=chosen == "nvidia")
        requirements.before_replacing_rdma(step)
        _remove_legacy(step)
    earlier_version.keep(step, paths.OFED_EARLIER, _working_version(host, profile.name) if pending else None)

    ours, key, offered = None, None, None
    if chosen == "nvidia":
        ours = repository.doca(platform, facts["os"]["architecture"], release, host.settings)
        key = repository.current_key(host, ours, install_record(host, paths.OFED_RECORD))
    with step.collecting_errors():
        if pending or (ours and not key):
            bundled = _BUNDLED if ours and stack.has_ofed(facts) else []
            offered = repository.ask(host, ours, [profile.name, *_MEMBERS, *bundled])
        if offered:
            where = ours.url if ours else packages.HOST_SOURCES
            packages.require_offered(pending, offered, where, "Correct ofed_version or doca_ofed_package.")
    if ours and offered:
        key = repository.add_key(step, ours, offered)
    _record_and_repository(step, chosen, ours, key)

    packages.finish_interrupted(step)
    build_tools.install(step, for_new_modules=bool(pending))
    if pending:
        others = _at_other_versions(facts, offered, profile) if offered else []
        packages.install(step, "doca", pending + others, offered, replaces=stack.has_ofed(facts))
    else:
        dkms.build(step, "build_ofed", dkms.ofed_tree(facts))
        step.delete_record(paths.OFED_EARLIER)
    _order_builds(step)
    step.service("openibd")


def _order_builds(step: Step) -> None:
    """For a new kernel DKMS builds its trees as their names sort, and these need OFED's symbols."""
    facts = step.host.facts
    rdma = dkms.ofed_tree(facts)
    for name in _BUILT_AFTER_OFED:
        path = paths.DKMS_OVERRIDE.format(name)
        is_free = path not in facts["files"] or is_our_file(facts, path)
        if rdma and is_free and any(tree["name"] == name for tree in facts["dkms"]):
            step.render(path, "dkms-after-ofed.conf.j2", {"ofed_tree": rdma["name"]})


def _profile(host: Host, chosen: str) -> tuple[Package, str]:
    """The profile package, and the release whose repository has it."""
    settings = host.settings
    name, _, pin = settings.doca_ofed_package.partition("=")
    pinned_release = re.match(r"\d+\.\d+\.\d+", pin)
    release = pinned_release[0] if pinned_release else settings.ofed_version
    if pin:
        return Package(name, pin), release
    release_is_known = chosen == "nvidia" and not settings.ofed_repo_url and name.startswith("doca-")
    return Package(name, release if release_is_known else None), release


def _working_version(host: Host, profile: str) -> dict[str, str] | None:
    """The variables that would install what the host has, if that is ours and built."""
    recorded, tree = install_record(host, paths.OFED_RECORD).get("source"), dkms.ofed_tree(host.facts)
    version = packages.installed(host.facts).get(profile)
    if recorded and version and tree and tree["installed"]:
        return {"ofed_source": recorded, "doca_ofed_package": f"{profile}={version}"}
    return None


def _record_and_repository(step: Step, chosen: str, ours: Repository | None, key: KeyRecord | None) -> None:
    if ours and not key:
        step.notes.append(f"The key of {ours.url} is fetched when site runs.")
    else:
        step.write(paths.OFED_RECORD, to_document(InstallRecord(source=chosen, key=key)))
    if ours is None:
        repository.remove_source(step, "doca")
        return
    repository.add_source(step, ours)
    if ours.manager == "apt":
        step.render(paths.APT_PREFERENCES.format("doca"), "doca.pref.j2")


def _at_other_versions(facts: Facts, offered: Offered, profile: Package) -> list[Package]:
    """Installed parts of another release, which a package manager would not downgrade unasked."""
    others = []
    for name, version in packages.on_disk(facts).items():
        is_member = name != profile.name and name in offered["versions"]
        if is_member and not packages.offered_versions(Package(name, version), offered):
            others.append(Package(name, packages.newest(Package(name), offered, package_manager(facts))))
    return others


def _remove_legacy(step: Step) -> None:
    ofed = step.host.facts["ofed"]
    if ofed["legacy"] and step.host.settings.ofed_remove_existing:
        argv = ["/usr/sbin/ofed_uninstall.sh", "--force"]
        step.add(Command("remove_mlnx_ofed", "remove MLNX_OFED", argv), disruptive=True)
    elif ofed["legacy"]:
        step.errors.append(
            f"MLNX_OFED {ofed['version']} is installed, and DOCA-OFED cannot go over it. Run"
            " `/usr/sbin/ofed_uninstall.sh --force`, or set ofed_remove_existing=true to have that done."
        )
