"""The rails' virtual functions, compared with the `sriov_` variables."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import InputError, counted
from ..fabric.plan import FabricPlan
from ..fabric.ports import NO_FUNCTION, names
from ..facts import Facts
from ..findings import SITE, Finding, finding
from ..state.virtual_functions import read_sriov_record

_REMEDY = f"Run {SITE}, and see `journalctl -u gpufabric-sriov`."


def check_sriov(facts: Facts, plan: FabricPlan, provisioning: bool) -> Iterator[Finding]:
    """Report VFs or a namespace mode that differ from the variables.

    A run that is `provisioning` may have left the reboot to the operator.
    """
    settings = plan.settings
    if not (settings.sriov_vfs and plan.rails):
        return
    try:
        record = read_sriov_record(facts)
    except InputError as error:
        record = None
        yield finding("unreadable", "host", str(error), f"Run {SITE} once the record is gone.")
    if provisioning and record and record["awaits"] and record["boot"] == facts["boot"]["id"]:
        yield finding("reboot_pending", "host", f"A reboot is required for {record['awaits']}.", "Reboot the host.")
        return
    counts = {port: facts["pci"].get(port.pci or "", NO_FUNCTION).get("vfs", 0) for port in plan.rails}
    for count in sorted(set(counts.values()) - {settings.sriov_vfs}):
        message = f"It has {counted(count, 'VF')}, and sriov_vfs is {settings.sriov_vfs}."
        yield finding("sriov_drift", names(port for port in counts if counts[port] == count), message, _REMEDY)
    if facts["exclusive_namespaces"] != (settings.sriov_rdma_namespace == "exclusive"):
        message = f"The RDMA namespace mode is not {settings.sriov_rdma_namespace}, so pods cannot get their devices."
        yield finding("sriov_drift", "host", message, f"Run {SITE}, which reboots the host for that.")
