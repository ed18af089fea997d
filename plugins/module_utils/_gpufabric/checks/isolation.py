"""Whether ACS or the IOMMU keeps a NIC from reaching a GPU directly."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric import nccl_model
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..findings import SITE, Finding, error_if, finding
from ..state import devices
from . import acs


def check_isolation(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    if not acs.can_be_changed(facts):
        return
    on_switches = acs.switch_bridges(facts, plan)
    bridges = plan.topology.bridges_to_nearest(acs.nics(facts, plan))
    states = {bridge: facts["pci"][bridge].get("acs_redirect") for bridge in bridges}
    if redirecting := [bridge for bridge, state in states.items() if state]:
        message = "ACS sends traffic between GPU and NIC up to the CPU, which slows or stops GPUDirect."
        # Without a shared switch, the traffic passes the CPU either way.
        if set(redirecting) & set(on_switches):
            yield finding("acs_enabled", listed(redirecting), message, _acs_remedy(facts, plan, redirecting))
        else:
            remedy = "If the benchmark is slow, turn ACS off in the BIOS, or set host_tuning_acs=true."
            yield finding("acs_enabled", listed(redirecting), message, remedy, "warning")
    if None in states.values():
        message = "ACS is unknown: the extended config space of a bridge between GPU and NIC cannot be read."
        yield finding("acs_unknown", "host", message, "Run the playbook on the live host, with `--become`.")
    if acs.iommu_translates(facts, plan):
        message = "The IOMMU translates the addresses of GPUs or rails, which can slow or hang GPUDirect."
        remedy = f"Set host_tuning_iommu_passthrough=true, and run {SITE}."
        yield finding("iommu_translating", "host", message, remedy, error_if(on_switches))


def _acs_remedy(facts: Facts, plan: FabricPlan, bridges: list[str]) -> str:
    if facts["boot"].get("lockdown"):
        return f"Turn ACS off in the BIOS, or boot with pci=disable_acs_redir={';'.join(bridges)}."
    if plan.settings.host_tuning_acs is False:
        return f"Turn ACS off in the BIOS, or set host_tuning_acs=auto and run {SITE}."
    reason = acs.reason_to_keep_acs(facts, plan)
    if reason is None or plan.settings.host_tuning_acs is True:
        return f"Run {SITE}, which turns it off."
    variable = "host_tuning_iommu_passthrough" if "IOMMU" in reason else "host_tuning_acs"
    return f"site leaves it on, as {reason}. Set {variable}=true, or turn ACS off in the BIOS."


def check_data_direct(facts: Facts, environment: nccl_model.Environment) -> Iterator[Finding]:
    """Report a Data Direct function that cannot reach a GPU.

    The driver maps a GPU's memory for Data Direct only to a DMA function in the GPU's own IOMMU group.
    """
    if nccl_model.integer(environment, "NCCL_IB_DATA_DIRECT", 1) == 0:
        return
    of_gpus = {facts["pci"][gpu].get("iommu_group") for gpu in devices.nvidia_gpus(facts)}
    for address in devices.data_direct_functions(facts) if of_gpus - {None} else ():
        if facts["pci"][address].get("iommu_group") not in (None, *of_gpus):
            message = "This Data Direct function shares no IOMMU group with a GPU, so NCCL cannot register GPU memory."
            remedy = "Set the ACS bits with rdma-core's `rdma_topo write-grub-acs`, and reboot."
            yield finding("data_direct_unusable", address, message, remedy)
