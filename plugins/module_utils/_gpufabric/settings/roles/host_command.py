"""The variables of the host_command role."""

from __future__ import annotations

from dataclasses import dataclass

from ..declaration import variable
from ..values import boolean, integer, matching


@dataclass(frozen=True)
class HostCommandVariables:
    host_command_install: bool | None = variable(
        None,
        boolean,
        "Whether the host has the `gpufabric` command; false removes it. Unset, this role and the image playbook"
        " install it, and the site playbook installs it for Docker and Podman in `rdma_containers`, and else only"
        " keeps it current.",
    )
    host_command_at_boot: bool = variable(
        True, boolean, "Whether a host that has the command runs `gpufabric apply` at each boot."
    )
    host_command_check_minutes: int | None = variable(
        None,
        integer(1, 360),
        "The minutes between the runs of a timer for `gpufabric check`, which keeps the readings of the error"
        " counters. Unset, there is no timer.",
    )
    host_command_textfile: str | None = variable(
        None,
        matching(r"/[\w./-]*\.prom", "an absolute path of plain characters that ends in .prom"),
        "The file to which the timer of `host_command_check_minutes` writes metrics, for node_exporter's textfile"
        " collector.",
    )
