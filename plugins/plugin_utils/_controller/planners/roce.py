"""Lossless RoCE on the rails, at each boot; and the cards' firmware settings."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.fabric import broadcom
from ....module_utils._gpufabric.fabric.plan import FabricPlan, make_plan
from ....module_utils._gpufabric.fabric.ports import Port
from ....module_utils._gpufabric.fabric.qos import (
    has_ecn_settings,
    lacks_traffic_class,
    physical_interfaces,
    qos_faults,
    why_unreadable,
)
from ....module_utils._gpufabric.hardware import BROADCOM, BROADCOM_CONFIGFS, ETHERNET, MELLANOX, nic_model
from ....module_utils._gpufabric.lookups import is_our_file, text_of
from ....module_utils._gpufabric.nic_tools import means
from ....module_utils._gpufabric.probe.nic_settings import card_of
from ....module_utils._gpufabric.settings import values
from ....module_utils._gpufabric.settings.variables import Settings
from ..work.host import Host
from ..work.items import Command
from ..work.step import Step

_SERVICE = "gpufabric-roce"


def plan(step: Step) -> None:
    settings = step.host.settings
    if not settings.roce_qos:
        step.service(_SERVICE, enabled=False)
        step.delete(managed_files.ROCE_UNIT.path)
    if settings.roce_qos or settings.roce_firmware:
        fabric = make_plan(step.host.facts, settings)
        if settings.roce_firmware:
            _firmware(step, fabric)
        if settings.roce_qos:
            _qos(step, fabric)
            step.next_step = "nccl" if _nccl_has_another_class(step.host) else ""


def _qos(step: Step, fabric: FabricPlan) -> None:
    host, facts, settings = step.host, step.host.facts, step.host.settings
    rails = [port for port in fabric.rails if port.link_layer == ETHERNET]
    names = list(dict.fromkeys(name for port in rails for name in physical_interfaces(port, facts)))
    if not names:
        step.notes.append("No RoCE rail was found, so no QoS is set.")
        return
    _require_vendor("roce_qos", rails, {MELLANOX: "NVIDIA's", BROADCOM: "Broadcom's"})
    if any(port.is_lent for port in rails) or fabric.record.lent:
        step.notes.append("A rail is lent to a pod, so QoS is left as it is.")
        return
    for name in (*names, *(port.device for port in rails)):
        if not values.is_plain_name(name):
            raise InputError(f"The name {name!r} cannot stand in a unit file. Rename the device.")
    live = facts.get("qos")  # None where it was not read, as from a copy of a host
    unread = [] if live is None else [name for name in names if name not in live]
    of_broadcom = [name for name in names if broadcom.has_interface(facts, name)]
    # DOCA-OFED brings mlnx_qos, but no earlier step brings what a Broadcom port lacks.
    if unread and (not host.earlier_steps_pending or set(unread) & set(of_broadcom)):
        raise InputError(why_unreadable(unread, facts))
    without_ecn = [name for name in of_broadcom if live and not has_ecn_settings(live[name])]
    if without_ecn and settings.roce_ecn:
        raise InputError(
            f"roce_ecn cannot be set on {listed(without_ecn)}, because the driver has no {BROADCOM_CONFIGFS}. Install"
            " Broadcom's own bnxt_re, or set roce_ecn=false."
        )
    step.want(
        managed_files.ROCE_UNIT,
        {
            "interfaces": [name for name in names if name not in of_broadcom],
            "rails": [{"device": port.device, "port": port.number} for port in rails if port.ids[0] != BROADCOM],
            "broadcom_commands": _broadcom_commands(of_broadcom, rails, host.settings),
            "states": [f"{port.device}/ports/{port.number}/state" for port in rails if not fabric.is_uncabled(port)],
            "priority": settings.roce_priority,
            "pfc": [int(settings.roce_pfc and number == settings.roce_priority) for number in range(8)],
            "dscp": settings.roce_dscp,
            "ecn": settings.roce_ecn,
            "cnp_dscp": settings.roce_cnp_dscp,
            "tos": settings.roce_tos,
            "link_timeout": max(1, settings.rdma_link_timeout),
        },
    )
    drifted = any(qos_faults(qos, settings) for name, qos in (live or {}).items() if name in names)
    drifted |= any(lacks_traffic_class(port, settings) for port in rails)
    has_run = _SERVICE in facts["services"] and facts["services"][_SERVICE]["active"]
    restart = host.runs_target_kernel and (drifted or not has_run)
    step.service(_SERVICE, state="restarted" if restart else None)
    step.disruptive |= restart
    if live is not None and (drifted or unread):
        step.facts_after = facts.copy()
        del step.facts_after["qos"]  # the later steps then take it as set


def _broadcom_commands(interfaces: list[str], rails: list[Port], settings: Settings) -> list[str]:
    commands = [line for name in interfaces for line in broadcom.interface_commands(name, settings)]
    for port in rails:
        if port.ids[0] == BROADCOM:
            commands += broadcom.device_commands(port.device, port.number, settings)
    return commands


def _require_vendor(variable: str, rails: list[Port], vendors: dict[str, str]) -> None:
    """Refuse a card of a known other vendor at once. For any other card, the tool's own answer decides later."""
    if others := [port for port in rails if port.ids[0] not in vendors and nic_model(*port.ids)]:
        names = listed(f"{port.name} ({port.kind})" for port in others)
        raise InputError(
            f"{variable} cannot be set on {names}, because it works only on {' and '.join(vendors.values())} NICs."
            f" Unset {variable} for this host, and use the vendor's tool."
        )


def _nccl_has_another_class(host: Host) -> bool:
    path = host.settings.nccl_conf_path
    return is_our_file(host.facts, path) and f"\nNCCL_IB_TC={host.settings.roce_tos}\n" not in text_of(host.facts, path)


def _firmware(step: Step, fabric: FabricPlan) -> None:
    settings, firmware = step.host.settings, step.host.facts.get("firmware")
    _require_vendor("roce_firmware", [] if settings.roce_firmware_cards else fabric.rails, {MELLANOX: "NVIDIA's"})
    if firmware is None or (step.host.earlier_steps_pending and not firmware["tool"]):
        step.notes.append("Firmware settings are compared when site runs.")
        return
    if not firmware["tool"]:
        raise InputError("roce_firmware needs mlxconfig or mstconfig. Install mft or mstflint.")
    cards = sorted(set(map(card_of, settings.roce_firmware_cards or [port.pci for port in fabric.rails if port.pci])))
    if not cards:
        raise InputError("No rail was found to set roce_firmware on. Name the cards in roce_firmware_cards.")
    for card in cards:
        shown = firmware["cards"].get(card, {})
        if settings.roce_firmware.keys() - shown:
            step.errors.append(
                f"{card} shows no {listed(sorted(settings.roce_firmware.keys() - shown))}. Compare roce_firmware with"
                f" `{firmware['tool']} -d {card} query`; a single-port card has no _P2."
            )
            continue
        changes = [
            f"{name}={value}"
            for name, value in settings.roce_firmware.items()
            if not means(shown[name]["next_boot"], value)
        ]
        if changes:
            argv = [firmware["tool"], "-d", card, "--yes", "set", *changes]
            step.add(Command("firmware", f"set the firmware of {card}", argv), disruptive=True)
