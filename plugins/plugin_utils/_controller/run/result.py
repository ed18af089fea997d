"""What a role leaves for the caller's own tasks."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.fabric.plan import make_plan
from ....module_utils._gpufabric.state.reboot import reboot_causes
from ..work.host import Host
from .progress import Memory


class RoleResult(TypedDict):
    changed: bool
    deferred: str
    reboot_owed: str
    ports: list[str]


def role_result(host: Host, memory: Memory) -> RoleResult:
    return {
        "changed": memory.changed,
        "deferred": memory.deferred,
        "reboot_owed": listed(reboot_causes(host.facts).values()),
        "ports": _chosen_ports(host),
    }


def _chosen_ports(host: Host) -> list[str]:
    try:
        return [port.name for port in make_plan(host.facts, host.settings).rails]
    except InputError:
        return []  # the nccl role gives the cause, which does not concern the others
