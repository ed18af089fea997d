"""The variables of the host_command role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import boolean


@dataclass(frozen=True)
class HostCommandVariables:
    host_command_install: bool | None = variable(
        None,
        boolean,
        "Whether the host has the command; false removes it. Unset, this role and the image playbook install it, and"
        " the site playbook only keeps it current where it is.",
    )
    host_command_at_boot: bool = variable(
        True, boolean, "Whether a host that has the command runs `gpufabric apply` at each boot."
    )
