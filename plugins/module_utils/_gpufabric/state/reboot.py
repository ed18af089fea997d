"""Why what runs is not what is installed."""

from __future__ import annotations

from .. import paths
from ..common import listed
from ..facts import Facts
from ..lookups import is_our_file
from . import amdgpu, driver_options, ibgda
from .burned_firmware import inactive_burns
from .kernel import gained_at_next_boot


def reboot_causes(facts: Facts) -> dict[str, str]:
    """Return each reason for a reboot, by the role or the option that it comes from."""
    causes = stale_modules(facts)
    if (
        _reboot_would_help(facts)
        and facts["boot"]["passthrough_configured"]
        and not facts["boot"]["passthrough_active"]
    ):
        causes["host_tuning"] = "the kernel's command line gained IOMMU passthrough"
    if _reboot_would_help(facts) and is_our_file(facts, paths.IBGDA) and ibgda.is_in_effect(facts) is False:
        causes["ibgda"] = "the driver gained the options for IBGDA"
    if _reboot_would_help(facts) and (options := driver_options.awaiting_reboot(facts)):
        causes["driver_options"] = f"the driver gained the option {listed(options)}"
    burned = [card for card, burn in inactive_burns(facts).items() if burn["boot"] == facts["boot"]["id"]]
    if burned and not facts["os"]["contained"]:
        causes["nic_firmware"] = f"new firmware was burned to {listed(burned)}"
    return causes


def stale_modules(facts: Facts) -> dict[str, str]:
    """Return those causes that keep nvidia_peermem from loading, and the driver's services from starting."""
    if not _reboot_would_help(facts):
        return {}
    loaded, installed = facts["modules"]["loaded"], facts["modules"]["installed"]
    causes = {}
    inbox_runs = "mlx_compat" not in loaded and ("ib_core" in loaded or "mlx5_core" in loaded)
    other_ofed_runs = any(_is_stale(facts, name) for name in ("mlx_compat", "ib_core", "mlx5_core"))
    if "mlx_compat" in installed and (inbox_runs or other_ofed_runs):
        causes["ofed"] = "the RDMA modules that run are not the installed OFED's"
    other_flavour_runs = facts["driver"]["loaded_open"] not in (None, facts["driver"]["open"])
    if "nvidia" in installed and "nouveau" in loaded:
        causes["nvidia_driver"] = "nouveau is loaded"
    elif "nvidia" in installed and "nvidia" in loaded and (_is_stale(facts, "nvidia") or other_flavour_runs):
        causes["nvidia_driver"] = "the NVIDIA driver that runs is not the installed one"
    if amdgpu.is_stale(facts):
        causes["amd_driver"] = "the amdgpu that runs is not the installed one"
    for role, module in (("ofed", "mlx_compat"), ("nvidia_driver", "nvidia"), ("amd_driver", "amdgpu")):
        if gained_at_next_boot(facts, module):
            causes[role] = (
                f"the modules are built for kernel {facts['next_kernel']['release']}, which the next boot takes"
            )
    return causes


def _reboot_would_help(facts: Facts) -> bool:
    runs_target_kernel = not facts["os"]["contained"] and facts["kernel"]["running"] == facts["kernel"]["target"]
    return runs_target_kernel and facts["boot"]["changed_since_boot"]


def _is_stale(facts: Facts, name: str) -> bool:
    running, on_disk = facts["modules"]["loaded"].get(name), facts["modules"]["installed"].get(name)
    if running is None or on_disk is None:
        return False
    pairs = [(running["version"], on_disk["version"]), (running["srcversion"], on_disk["srcversion"])]
    return any(old and new and old != new for old, new in pairs)
