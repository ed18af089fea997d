"""The shell commands that make a Broadcom port lossless. The unit and the gpufabric command run the same ones."""

from __future__ import annotations

from shlex import quote

from ..facts import Facts
from ..hardware import BROADCOM, BROADCOM_CONFIGFS, BROADCOM_CONGESTION_CONTROL
from ..settings.variables import Settings

_ROCE_V2_PORT = 4791


def has_interface(facts: Facts, name: str) -> bool:
    address = facts["netdevs"][name]["pci"] if name in facts["netdevs"] else None
    return address is not None and address in facts["pci"] and facts["pci"][address]["vendor"] == BROADCOM


def interface_commands(interface: str, settings: Settings) -> list[str]:
    """Return the commands that set an interface's traffic classes, PFC and DSCP map.

    `dcb app replace` deletes an earlier entry for the same DSCP, where `add` would put a second one beside it.
    """
    name, roce, cnp = quote(interface), settings.roce_priority, _cnp_priority(settings)
    classes = f"dcb ets set dev {name} tc-bw 0:50 1:50 prio-tc all:0 {roce}:1"
    marks = f"{settings.roce_dscp}:{roce}" + (f" {settings.roce_cnp_dscp}:{cnp}" if settings.roce_ecn else "")
    return [
        *([f"ethtool -A {name} rx off tx off"] if settings.roce_pfc else []),
        # Only some firmware has a third class, in which congestion notifications overtake other traffic.
        f"{classes} {cnp}:2 tc-tsa 0:ets 1:ets 2:strict || {classes} tc-tsa 0:ets 1:ets",
        f"dcb pfc set dev {name} prio-pfc all:off" + (f" {roce}:on" if settings.roce_pfc else ""),
        f"dcb app replace dev {name} dscp-prio {marks} dgram-port-prio {_ROCE_V2_PORT}:{roce}",
    ]


def device_commands(device: str, port: int, settings: Settings) -> list[str]:
    """Return the commands that set a device's type of service and congestion control.

    The driver's directory in configfs stays, so that `verify` can read it without making it.
    """
    own, of_cm = quote(f"{BROADCOM_CONFIGFS}/{device}"), quote(f"/sys/kernel/config/rdma_cm/{device}")
    commands = [f"mkdir -p {of_cm} && echo {settings.roce_tos} > {of_cm}/ports/{port}/default_roce_tos; rmdir {of_cm}"]
    if settings.roce_ecn:
        values = {
            **dict.fromkeys((*BROADCOM_CONGESTION_CONTROL, "disable_prio_vlan_tx"), 1),
            "roce_prio": settings.roce_priority,
            "roce_dscp": settings.roce_dscp,
            "cnp_prio": _cnp_priority(settings),
            "cnp_dscp": settings.roce_cnp_dscp,
            "apply": 1,
        }
        writes = "; ".join(f"echo {value} > {name}" for name, value in values.items())
        commands.append(f"mkdir -p {own} && cd {own}/ports/{port}/cc && ({writes})")
    return commands


def _cnp_priority(settings: Settings) -> int:
    return 6 if settings.roce_priority == 7 else 7
