"""The index at which the rails hold the partition that jobs are to use."""

from __future__ import annotations

from ..common import listed
from ..findings import Finding, NoSafePlanError, finding
from .ports import INFINIBAND, Port, names

FULL_MEMBER = 0x8000
PKEY = "NCCL_IB_PKEY"


def partition_keys(rails: list[Port], pkey: int) -> tuple[dict[str, str], list[Finding]]:
    """The key for nccl.conf, and a finding for the rails that are no full members."""
    active = [port for port in rails if port.link_layer == INFINIBAND and port.is_active]
    indexes = {port: port.pkeys.index(pkey | FULL_MEMBER) for port in active if pkey | FULL_MEMBER in port.pkeys}
    if len(set(indexes.values())) > 1:
        places = listed(f"{port.name} at {index}" for port, index in indexes.items())
        message = f"NCCL takes one index for partition 0x{pkey:04x} on every rail, but they differ: {places}."
        remedy = "Make it the first partition of this host, or reboot the host, which clears the tables."
        raise NoSafePlanError(finding("no_safe_plan", names(indexes), message, remedy))
    found = []
    if outside := [port for port in active if port not in indexes]:
        message = f"No manager has made them full members of partition 0x{pkey:04x}."
        remedy = "Run the infiniband playbook, or correct nccl_ib_partition."
        found.append(finding("subnet_mismatch", names(outside), message, remedy))
    return {PKEY: str(min(indexes.values()))} if indexes else {}, found
