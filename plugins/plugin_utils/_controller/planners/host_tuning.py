"""Locked memory, ACS and the IOMMU; and the order of the other parts of host_tuning."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.checks import acs
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.fabric.plan import FabricPlan, make_plan
from ....module_utils._gpufabric.lookups import is_our_file
from ....module_utils._gpufabric.state.devices import has_data_direct
from ..install import packages
from ..install.package import Package
from ..install.platform import package_manager
from ..work.host import Host
from ..work.items import Command
from ..work.step import Step
from . import ibgda, kernel_tuning

_ACS_SERVICE = "gpufabric-acs"


def plan(step: Step) -> None:
    passthrough = _add_passthrough if step.host.settings.host_tuning_iommu_passthrough else remove_passthrough
    for part in (_memlock, passthrough, ibgda.plan, kernel_tuning.plan_sysctls, kernel_tuning.plan_governor, _acs):
        with step.collecting_errors():
            part(step)


def _memlock(step: Step) -> None:
    for file in (managed_files.PAM_LIMITS, *managed_files.SYSTEMD_LIMITS):
        step.want(file, present=step.host.settings.host_tuning_memlock)


def _add_passthrough(step: Step) -> None:
    facts = step.host.facts
    option = "iommu.passthrough=1" if facts["os"]["architecture"] == "aarch64" else "iommu=pt"
    if not facts["boot"]["loader"]:
        raise InputError(
            f"No GRUB configuration was found, so {option} cannot be set."
            " Add it where this host gets its kernel command line."
        )
    why = f"add {option} to the kernel's command line"
    if package_manager(facts) == "apt":
        step.want(managed_files.GRUB_DEFAULTS, {"option": option})
        command = Command("update_grub", why, ["update-grub"])
    else:
        command = Command("grubby", why, ["grubby", "--update-kernel=ALL", f"--args={option}"], subject=option)
    if not facts["boot"]["passthrough_configured"]:
        step.add(command)


def remove_passthrough(step: Step) -> None:
    # Emptied first and removed last, so that a run that is stopped between the two is finished by the next.
    if is_our_file(step.host.facts, managed_files.GRUB_DEFAULTS.path):
        step.want(managed_files.GRUB_DEFAULTS, {"option": None})
        step.add(Command("update_grub", "take IOMMU passthrough off the kernel's command line", ["update-grub"]))
        step.add(Command("remove_grub_defaults", "finish that", ["rm", managed_files.GRUB_DEFAULTS.path]))


def _acs(step: Step) -> None:
    host, facts = step.host, step.host.facts
    choice, reason = host.settings.host_tuning_acs, _reason_to_keep_acs(host)
    if choice is True and reason:
        raise InputError(f"host_tuning_acs is refused here, because {reason}. Unset it for this host.")
    fabric = make_plan(facts, host.settings)
    if not choice or reason or (choice == "auto" and not _should_turn_acs_off(host, fabric)):
        step.service(_ACS_SERVICE, enabled=False)
        step.delete(managed_files.ACS_UNIT.path)
        return
    bridges = fabric.topology.bridges_to_nearest(acs.nics(facts, fabric))
    if not bridges:
        step.notes.append("No bridge lies between a GPU and a rail, so ACS is left as it is.")
        return
    step.want(managed_files.ACS_UNIT, {"bridges": bridges})
    packages.install_from_distribution(step, "pciutils", packages.missing(facts, [Package("pciutils")]))
    redirecting = host.runs_target_kernel and any(facts["pci"][bridge].get("acs_redirect") for bridge in bridges)
    if redirecting and facts["boot"].get("lockdown"):
        raise InputError(
            "host_tuning_acs cannot work here: the kernel is locked down, as under Secure Boot, and refuses writes to"
            " PCI configuration space. Unset it, and turn ACS off in the BIOS or boot with"
            f" pci=disable_acs_redir={';'.join(bridges)}."
        )
    # While the IOMMU still translates, `auto` leaves it to the boot that brings passthrough.
    starts_now = redirecting and (choice is True or acs.iommu_translates(facts, fabric) is False)
    step.service(_ACS_SERVICE, state="restarted" if starts_now else None)
    step.disruptive |= starts_now


def _should_turn_acs_off(host: Host, fabric: FabricPlan) -> bool:
    """Return whether the host should have the unit that turns ACS redirect off.

    The unit stays once it is there, as the bridges show no redirect after it has run.
    """
    facts = host.facts
    redirects = any(facts["pci"][bridge].get("acs_redirect") for bridge in acs.switch_bridges(facts, fabric))
    is_needed = (redirects and not facts["os"]["contained"]) or is_our_file(facts, managed_files.ACS_UNIT.path)
    return is_needed and acs.reason_to_keep_acs(facts, fabric) is None


def _reason_to_keep_acs(host: Host) -> str | None:
    if host.settings.rdma_image:
        return "an image has no bridges yet"
    if host.facts["os"]["virtual"]:
        return "a VM needs ACS"
    if has_data_direct(host.facts):
        return "Data Direct needs particular ACS bits"
    return None
