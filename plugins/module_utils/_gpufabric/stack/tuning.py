"""Locked memory, ACS and the IOMMU."""

from __future__ import annotations

from .. import paths
from ..checks.pcie import has_data_direct, rail_addresses
from ..common import InputError
from ..fabric.plan import make_plan
from . import packages
from .packages import Package
from .platform import package_manager
from .step import Step

# Request redirect, completion redirect and egress control: the bits that the kernel's disable_acs_redir clears.
_ACS_WRITE = "ECAP_ACS+0x6.w=0000:002c"


def plan(step: Step) -> None:
    for part in (_memlock, _passthrough, _acs):
        with step.collecting_errors():
            part(step)


def _memlock(step: Step) -> None:
    reload = ("systemctl", "daemon-reload") if step.host.facts["os"]["systemd"] else ()
    managers = [paths.SYSTEMD_LIMITS.format(name) for name in ("system", "user")]
    if not step.host.settings.host_tuning_memlock:
        for path in (paths.PAM_LIMITS, *managers):
            step.delete(path)
        return
    # On Debian and Ubuntu `*` leaves root out.
    step.configure(
        paths.PAM_LIMITS, *(f"{who} {kind} memlock unlimited" for who in ("*", "root") for kind in ("soft", "hard"))
    )
    for path in managers:
        step.configure(path, "[Manager]", "DefaultLimitMEMLOCK=infinity", then=reload)


def _passthrough(step: Step) -> None:
    facts = step.host.facts
    if not step.host.settings.host_tuning_iommu_passthrough:
        # Emptied first and removed last, so that a run that is stopped between the two is finished by the next.
        if facts["files"].get(paths.GRUB_DEFAULTS, {}).get("ours"):
            step.configure(paths.GRUB_DEFAULTS)
            step.run("take IOMMU passthrough off the kernel's command line", "update-grub")
            step.run("finish that", "rm", paths.GRUB_DEFAULTS)
        return
    option = "iommu.passthrough=1" if facts["os"]["architecture"] == "aarch64" else "iommu=pt"
    if not facts["boot"]["loader"]:
        raise InputError(
            f"No GRUB configuration was found, so {option} cannot be set."
            " Add it where this host gets its kernel command line."
        )
    if package_manager(facts) == "apt":
        step.configure(paths.GRUB_DEFAULTS, f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {option}"')
    if not facts["boot"]["passthrough_configured"]:
        command = (
            ["update-grub"]
            if package_manager(facts) == "apt"
            else ["grubby", "--update-kernel=ALL", f"--args={option}"]
        )
        step.run(f"add {option} to the kernel's command line", *command)


def _acs(step: Step) -> None:
    host, facts = step.host, step.host.facts
    unit = paths.UNIT.format("acs")
    if not host.settings.host_tuning_acs:
        step.service("gpufabric-acs", enabled=False)
        step.delete(unit)
        return
    if host.settings.rdma_image or facts["os"]["virtual"] or has_data_direct(facts):
        why = (
            "an image has no bridges yet"
            if host.settings.rdma_image
            else "a VM needs ACS"
            if facts["os"]["virtual"]
            else "Data Direct needs particular ACS bits"
        )
        raise InputError(f"host_tuning_acs is refused here, because {why}. Unset it for this host.")
    fabric = make_plan(facts, host.settings)
    bridges = fabric.topology.bridges_to_nearest(rail_addresses(fabric))
    if not bridges:
        step.notes.append("No bridge lies between a GPU and a rail, so ACS is left as it is.")
        return
    step.configure(
        unit,
        *(
            "[Unit]",
            "Description=Turn ACS redirect off between GPUs and their NICs",
            "Before=slurmd.service kubelet.service",
        ),
        *("[Service]", "Type=oneshot", "RemainAfterExit=yes", "# setpci fails on a bridge that has no ACS."),
        *(f"ExecStart=-setpci -s {bridge} {_ACS_WRITE}" for bridge in bridges),
        *("[Install]", "WantedBy=multi-user.target"),
    )
    packages.install_from_distribution(step, package_manager(facts), packages.missing(facts, [Package("pciutils")]))
    redirecting = host.runs_target_kernel and any(facts["pci"][bridge].get("acs_redirect") for bridge in bridges)
    step.service("gpufabric-acs", state="restarted" if redirecting else None)
    step.disruptive |= redirecting
