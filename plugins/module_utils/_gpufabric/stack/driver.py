"""The NVIDIA driver and its companions."""

from __future__ import annotations

from .. import paths
from ..common import Data, InputError, to_document, version_of
from . import dkms, driver_lock, ofed, packages, preflight, repository, state
from .driver_packages import DriverSet, driver_set
from .packages import Package
from .platform import Platform, platform_of
from .step import Host, Step


def source(host: Host) -> str:
    if host.settings.nvidia_driver_source != "auto":
        return host.settings.nvidia_driver_source
    leave_alone = state.has_driver(host.facts) or state.has_only_other_gpus(host.facts)
    return str(host.claim(paths.DRIVER_CLAIM).get("source") or ("existing" if leave_alone else "nvidia"))


def plan(step: Step) -> None:
    host, facts = step.host, step.host.facts
    chosen = source(host)
    if chosen == "existing":
        step.notes.append("The GPU driver is left as it is.")
        return
    platform, claim = platform_of(facts), host.claim(paths.DRIVER_CLAIM)
    wish = host.settings.nvidia_driver_version or str(host.settings.nvidia_driver_branch)
    flavour = _flavour(host, claim)
    wanted = driver_set(host, platform, chosen, int(wish.partition(".")[0]), flavour)
    version = _settled_version(host, wanted, wish, claim)
    pending = packages.missing(facts, wanted.at(version or wish))
    if any(package.name == wanted.locked[0] for package in pending):
        preflight.before_building(step)
        _require_ofed_first(step)
        _remove_runfile(step)

    ours = repository.cuda(platform, facts["os"]["architecture"], host.settings) if chosen == "nvidia" else None
    key = ours and repository.key_record(host, ours, claim)
    members = claim.get("members") if claim.get("version") == version else None
    answer = None
    with step.collecting_errors():
        if pending or not members or (ours and not key):
            answer = repository.ask(host, ours, platform.manager, driver_lock.MEMBERS + wanted.others)
        if answer:
            version = version or _newest_complete(wanted, wish, answer)
            pending = packages.missing(facts, wanted.at(version))
            where = ours.url if ours else "The host's package configuration"
            packages.require_offered(pending, answer, where, "Correct nvidia_driver_branch or nvidia_driver_version.")
            members = sorted(
                {
                    *wanted.locked,
                    *(name for name in answer["versions"] if packages.newest(Package(name, version), answer)),
                }
            )
    if ours and answer:
        key = repository.add_key(step, ours, answer)

    if version and members and (key or not ours):
        content = {"source": chosen, "version": version, "modules": flavour, "members": members, "key": key}
        step.write(paths.DRIVER_CLAIM, to_document(content))
        driver_lock.lock(step, platform, version, flavour, members, bool(ours))
    else:
        step.notes.append(f"The key and the lock of driver {wish} follow from the repository when site runs.")
    if ours:
        repository.add_source(step, ours)
    else:
        repository.remove_source(step, "cuda")
    _configure(step, wanted)
    _install(step, platform, pending + _strays(facts, pending, version, members), answer)
    _run_services(step, wanted)


def _flavour(host: Host, claim: Data) -> str:
    asked = host.settings.nvidia_driver_modules
    needs = {
        model.modules: f"the {model.name} GPUs" for model in state.gpu_models(host.facts) if model.modules != "either"
    }
    if ofed.intended_gpudirect(host) == "dmabuf" and not (
        host.settings.rdma_gpudirect == "auto" and "proprietary" in needs
    ):
        needs.setdefault("open", "GPUDirect through DMA-BUF")
    if asked != "auto":
        needs.setdefault(asked, "nvidia_driver_modules")
    if len(needs) > 1:
        raise InputError(
            f"Open modules are called for by {needs['open']}, and proprietary ones by {needs['proprietary']}."
            " One driver cannot serve both: change nvidia_driver_modules, rdma_gpudirect or the hardware."
        )
    return next(iter(needs), None) or str(claim.get("modules", "open"))


def _settled_version(host: Host, wanted: DriverSet, wish: str, claim: Data) -> str | None:
    """The exact version, where no repository need be asked. A branch never moves by itself."""
    if host.settings.nvidia_driver_version:
        return wish
    installed = host.facts["packages"].get(wanted.locked[0])
    known = [claim.get("version"), installed and packages.upstream(installed)]
    return next((version for version in known if version and Package("", wish).accepts(version)), None)


def _newest_complete(wanted: DriverSet, branch: str, answer: Data) -> str:
    """A fabric manager can be published days after its driver."""
    lead = Package(wanted.locked[0], branch)
    offered = {packages.upstream(version) for version in answer["versions"].get(lead.name, []) if lead.accepts(version)}
    complete = [version for version in offered if all(packages.newest(member, answer) for member in wanted.at(version))]
    return max(complete or offered, key=version_of, default=branch)


def _strays(facts: Data, pending: list[Package], version: str | None, members: list[str] | None) -> list[Package]:
    """Installed parts of the set at another version. Their dependencies are `>=`, so nothing else would move them."""
    installed = [Package(name, version) for name in members or [] if name in packages.on_disk(facts)]
    return [package for package in packages.missing(facts, installed) if package not in pending]


def _require_ofed_first(step: Step) -> None:
    host = step.host
    if ofed.intended_gpudirect(host) == "peermem" and not host.facts["peer_memory"]["offered"] and not host.ahead:
        step.errors.append(
            f"OFED is not built for {host.kernel}, so the driver's nvidia_peermem would be a stub. Run the ofed role"
            " first, or set rdma_gpudirect=dmabuf."
        )


def _remove_runfile(step: Step) -> None:
    if step.host.facts["driver"]["runfile"] and step.host.settings.nvidia_driver_remove_existing:
        step.run("remove the runfile driver", "/usr/bin/nvidia-uninstall", "--silent", disruptive=True)
    elif step.host.facts["driver"]["runfile"]:
        step.errors.append(
            "A driver from NVIDIA's runfile is installed, and packages cannot go over it. Run `nvidia-uninstall`,"
            " or set nvidia_driver_remove_existing=true to have that done."
        )


def _configure(step: Step, wanted: DriverSet) -> None:
    step.configure(paths.MODPROBE.format("nouveau"), "blacklist nouveau", "options nouveau modeset=0")
    override = paths.UNIT_OVERRIDE.format("nvidia-persistenced")
    if "nvidia-persistenced" in wanted.services:
        # Some packages start it with persistence off, and some give it no [Install] section.
        command = "ExecStart=/usr/bin/nvidia-persistenced --persistence-mode --verbose"
        step.configure(override, "[Service]", "ExecStart=", command, "[Install]", "WantedBy=multi-user.target")
    else:
        step.delete(override)
    if "nvlsm" in wanted.others:
        step.configure(paths.MODULES_LOAD.format("nvlsm"), "ib_umad")


def _install(step: Step, platform: Platform, pending: list[Package], answer: Data | None) -> None:
    host, manager = step.host, platform.manager
    tools = packages.build_tools(host, manager)
    if manager == "dnf":
        tools += packages.missing(host.facts, [Package("python3-dnf-plugin-versionlock")])
    if state.has_nvlink5(host.facts):
        tools += packages.missing(host.facts, [Package("infiniband-diags")])
    packages.finish_interrupted(step)
    packages.install_from_distribution(step, manager, tools)
    packages.install(step, manager, pending, answer)
    tree = dkms.driver_tree(host.facts)
    if tree and not tree["installed"] and not pending:
        _require_ofed_first(step)
        dkms.build(step, tree)


def _run_services(step: Step, wanted: DriverSet) -> None:
    host = step.host
    start = host.runs_target_kernel and bool(host.facts["gpus"]) and not state.reboot_causes(host.facts)
    if start and "nvlsm" in wanted.others and "ib_umad" not in host.facts["modules"]["loaded"]:
        step.run("load ib_umad for nvlsm", "modprobe", "ib_umad")
    for name in wanted.services:
        # IMEX cannot start until the operator has listed the nodes of its domain.
        step.service(name, state="started" if start and name != "nvidia-imex" else None)
