"""The index at which the rails hold the partition that jobs are to use."""

from __future__ import annotations

from ..common import listed
from ..findings import Finding, NoSafePlanError, finding
from ..hardware import INFINIBAND
from . import nccl_model
from .ports import Port, names

FULL_MEMBER = 0x8000
PKEY = "NCCL_IB_PKEY"
PKEY_VALUE = "NCCL_IB_PKEY_VALUE"  # NCCL 2.32 reads it, and it wins over the index


def index_on(port: Port, environment: nccl_model.Environment) -> int:
    """Return the P_Key index that NCCL uses on this port, or -1 if NCCL_IB_PKEY_VALUE is not in its table."""
    value = nccl_model.integer(environment, PKEY_VALUE, -1)
    if value < 0:
        return nccl_model.integer(environment, PKEY, 0)
    # Full membership comes first.
    held = [pkey for pkey in (value | FULL_MEMBER, value & ~FULL_MEMBER) if pkey in port.pkeys]
    return port.pkeys.index(held[0]) if held else -1


def partition_keys(rails: list[Port], pkey: int) -> tuple[dict[str, str], list[Finding]]:
    """Return the key for nccl.conf, and a finding for the rails that are no full members."""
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
        remedy = "Run `ansible-playbook gpufabric.rdma.infiniband`, or correct nccl_ib_partition."
        if int(str(pkey), 16) | FULL_MEMBER in outside[0].pkeys:
            remedy = f"nccl_ib_partition={pkey} is read as a decimal number. Write it as 0x{pkey}."
        found.append(finding("subnet_mismatch", names(outside), message, remedy))
    return {PKEY: str(min(indexes.values()))} if indexes else {}, found
