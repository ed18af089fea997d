"""The variables of the cabling role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import boolean


@values.reader("a mapping")
def read_map(value: object) -> dict[str, str]:
    return {device: values.text(switch) for device, switch in values.mapping(value).items()}


@dataclass(frozen=True)
class CablingVariables:
    cabling_node_descriptions: bool | None = variable(
        None,
        boolean,
        "Whether each InfiniBand device is described as `HOST DEVICE`, now and at each boot. Unset, this role and the"
        " infiniband playbook do so, and the site playbook only keeps it up where it is.",
    )
    cabling_lldp: bool = variable(False, boolean, "Whether to install and run lldpd, which tells a RoCE rail's switch.")
    cabling_map: dict[str, str] = variable(
        {},
        read_map,
        "By a rail's device, interface or PCI address, the name or GUID of the switch that it belongs on. A rail that"
        " is left out is compared with the majority of hosts.",
        in_snapshot=True,
    )
