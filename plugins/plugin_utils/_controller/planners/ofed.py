"""The RDMA stack: DOCA-OFED, or the distribution's own."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed, upstream
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.lookups import is_our_file
from ....module_utils._gpufabric.probe.apt_sources import FLAT
from ....module_utils._gpufabric.state import stack
from ..install import (
    build_tools,
    dkms,
    doca_packages,
    doca_release,
    kernel_hold,
    packages,
    repository,
    requirements,
    sources,
    way_back,
)
from ..install.doca_release import Release
from ..install.package import Package
from ..install.platform import package_manager, platform_of, require_package_manager
from ..install.record import (
    INSTALLING,
    OFED,
    InstallRecord,
    has_recorded_version,
    install_record,
    is_managed,
    with_state,
)
from ..install.repository import Repository
from ..work.host import Host, Offered
from ..work.items import Command
from ..work.step import Step

_INBOX = {
    "apt": ("rdma-core", "ibverbs-providers", "ibverbs-utils", "infiniband-diags"),
    "dnf": ("rdma-core", "libibverbs", "libibverbs-utils", "infiniband-diags"),
}


def plan(step: Step) -> None:
    chosen, reason = sources.of_rdma_stack(step.host)
    if chosen == "existing":
        _leave_alone(step, reason)
    elif chosen == "inbox":
        _inbox(step, reason)
    else:
        _doca(step, chosen, reason)
    step.delete_others(file.path for file in managed_files.AFTER_OFED.values())


def plan_restore(step: Step) -> None:
    way_back.restore(
        step, OFED, lambda earlier: _doca(earlier, sources.of_rdma_stack(earlier.host).source), _remove_files
    )


def _remove_files(step: Step) -> None:
    repository.remove_all(step, OFED.repository)


def _leave_alone(step: Step, reason: str) -> None:
    step.choice = f"The RDMA stack is left as it is, because {reason}."
    if step.host.settings.ofed_source == "auto":
        # They are from a run that never finished, and would pass for proof that this OFED is the collection's.
        step.delete_record(paths.OFED_RECORD)
        _remove_files(step)
    step.delete_record(paths.OFED_EARLIER)


def _inbox(step: Step, reason: str) -> None:
    host = step.host
    step.choice = f"The RDMA stack is the distribution's own, because {reason}."
    packages.installed(host.facts)  # a list that cannot be read could hide an OFED
    if stack.has_ofed(host.facts):
        raise InputError("ofed_source is inbox, but OFED is installed. Remove OFED first, or set ofed_source=existing.")
    step.write(paths.OFED_RECORD, to_document(InstallRecord(source="inbox")))
    _remove_files(step)
    # A host whose RDMA works is not drained for the sake of some tools.
    if host.settings.ofed_source == "inbox" or not stack.has_verbs(host.facts):
        wanted = packages.missing(host.facts, map(Package, _INBOX[require_package_manager(host.facts)]))
        packages.finish_interrupted(step)
        packages.install_from_distribution(step, "inbox", wanted)


def _doca(step: Step, chosen: str, reason: str | None = None) -> None:
    """Plan the install of DOCA-OFED.

    Without a `reason` the step goes back to a release that worked, and so needs no trial and no checks.
    """
    host, facts = step.host, step.host.facts
    require_package_manager(facts)
    release = doca_release.choose(host)
    is_new = bool(packages.missing(facts, [release.profile]))
    if reason:
        step.choice = _describe(release, reason, is_new)
    way_back.keep(step, OFED, _working_version(host, release.profile.name) if is_new else None)
    origin = None
    if chosen == "nvidia":
        origin = repository.doca(platform_of(facts), facts["os"]["architecture"], release.directory, host.settings)
    key = repository.current_key(host, origin, install_record(host, OFED)) if origin else None
    pending = packages.missing(facts, [release.profile, *map(Package, host.settings.ofed_extra_packages)])
    # After a power cut in a change of release, the profile can be at one release and its parts at the other.
    is_unsettled = bool(pending) or paths.OFED_EARLIER in facts["files"]
    offered = _ask(step, origin, pending) if is_unsettled or (origin and not key) else None
    version = release.profile.version or _offered_release(host, release.profile, offered)
    if is_new and reason:
        _check(step, version or "", from_nvidia=bool(origin))
    if origin and offered:
        key = repository.add_key(step, origin, offered)
    if offered and is_unsettled:
        pending += doca_packages.at_other_versions(host, offered, release.profile)

    tree = dkms.ofed_tree(facts)
    if not pending and way_back.has_lost_its_sources(host, OFED, tree):
        pending = [release.profile]
    record = InstallRecord(source=chosen, key=key)
    if recorded := (version if is_new else None) or install_record(host, OFED).get("version"):
        record["version"] = (
            release.directory if is_new and upstream(recorded) == upstream(release.directory) else recorded
        )
    record = with_state(record, host, OFED, installs=is_new, is_built=not pending and (not tree or tree["installed"]))
    if origin and not key:
        step.notes.append(f"The key of {origin.url} is fetched when site runs.")
    else:
        way_back.write_record(step, OFED, record)
    _add_repository(step, origin, (version or "") if is_new else facts["packages"][release.profile.name])

    packages.finish_interrupted(step)
    build_tools.install(step, for_new_modules=bool(pending))
    _install(step, pending, offered, version or "", is_new=is_new and reason is not None)
    if not pending:
        dkms.build(step, "build_ofed", tree)
        step.delete_record(paths.OFED_EARLIER)
    _order_builds(step)
    step.service("openibd")
    # This role may run without rdma_kernel, which also lifts the hold and moves it for an upgrade.
    is_complete = record.get("state") != INSTALLING and not host.settings.rdma_kernel_upgrade
    if is_complete and kernel_hold.is_wanted(host):
        kernel_hold.plan(step, host.kernel)


def _describe(release: Release, reason: str, is_new: bool) -> str:
    if is_new and release.profile.version:
        return f"DOCA-OFED is installed, because {reason}. It is {release.profile.version}, because {release.reason}."
    return f"The RDMA stack is DOCA-OFED, because {reason}."


def _ask(step: Step, origin: Repository | None, pending: list[Package]) -> Offered | None:
    offered = None
    with step.collecting_errors():
        offered = doca_packages.ask(step.host, origin, [package.name for package in pending])
        if offered:
            remedy = "Correct ofed_version, doca_ofed_package or ofed_extra_packages."
            packages.require_offered(pending, offered, origin.url if origin else packages.HOST_SOURCES, remedy)
    return offered


def _offered_release(host: Host, profile: Package, offered: Offered | None) -> str | None:
    newest = packages.newest(profile, offered, package_manager(host.facts)) if offered else None
    return upstream(newest) if newest else None


def _check(step: Step, release: str, *, from_nvidia: bool) -> None:
    host = step.host
    requirements.before_installing(step)
    requirements.before_doca(step, release, from_nvidia=from_nvidia)
    requirements.before_replacing_rdma(step, {*host.settings.ofed_extra_packages, *host.facts["packages"]})
    if host.facts["ofed"]["legacy"] and not host.settings.ofed_remove_existing:
        step.errors.append(
            f"MLNX_OFED {host.facts['ofed']['version']} is installed, and DOCA-OFED cannot go over it. Run"
            " `/usr/sbin/ofed_uninstall.sh --force`, or set ofed_remove_existing=true to have that done."
        )


def _install(step: Step, pending: list[Package], offered: Offered | None, release: str, *, is_new: bool) -> None:
    host = step.host
    trial = doca_packages.trial(host, release, offered) if is_new else None
    if is_new and offered:
        packages.install(step, "dkms", doca_packages.newer_dkms(host, release, offered), offered)
    if trial:
        step.choice += f" It is not known to compile for {listed(trial.kernels)}, so a trial build comes first."
    if is_new and host.facts["ofed"]["legacy"] and host.settings.ofed_remove_existing:
        argv = ["/usr/sbin/ofed_uninstall.sh", "--force"]
        step.add(Command("remove_mlnx_ofed", "remove MLNX_OFED", argv), disruptive=True)
    replaces, repairs = (
        stack.has_ofed(host.facts),
        way_back.has_lost_its_sources(host, OFED, dkms.ofed_tree(host.facts)),
    )
    packages.install(
        step, "doca", pending, offered, replaces=replaces, trial=trial, is_part=OFED.has_package, repairs=repairs
    )


def _order_builds(step: Step) -> None:
    """Have DKMS build the storage modules after OFED.

    For a new kernel DKMS builds its trees as their names sort, and these need OFED's symbols.
    """
    facts = step.host.facts
    rdma = dkms.ofed_tree(facts)
    for name, override in managed_files.AFTER_OFED.items():
        is_free = override.path not in facts["files"] or is_our_file(facts, override.path)
        if rdma and is_free and any(tree["name"] == name for tree in facts["dkms"]):
            step.want(override, {"ofed_tree": rdma["name"]})


def _working_version(host: Host, profile: str) -> dict[str, str] | None:
    """Return the variables that would install what the host has, if the collection manages that and it is built."""
    record, tree = install_record(host, OFED), dkms.ofed_tree(host.facts)
    version = packages.installed(host.facts).get(profile)
    if not (version and tree and tree["installed"] and is_managed(host, OFED)) or record.get("state") == INSTALLING:
        return None
    variables = {"ofed_source": record["source"], "doca_ofed_package": f"{profile}={version}"}
    has_directory_of_its_own = record.get("version", "") not in ("", upstream(version)) and has_recorded_version(
        host, OFED
    )
    return {**variables, "ofed_version": record["version"]} if has_directory_of_its_own else variables


def _add_repository(step: Step, origin: Repository | None, release: str) -> None:
    if origin is None:
        repository.remove_source(step, "doca")
        return
    repository.add_source(step, origin)
    if origin.manager == "apt":
        allowed = {
            "dkms": doca_packages.needs_newer_dkms(release),
            "firmware": "firmware" in step.host.settings.rdma_preflight_ignore,
            "is_flat": origin.suite == FLAT,
        }
        step.want(managed_files.at(paths.APT_PREFERENCES.format("doca")), allowed)
