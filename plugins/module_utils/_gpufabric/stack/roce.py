"""Lossless RoCE on the rails, at each boot; and the cards' firmware settings."""

from __future__ import annotations

from collections.abc import Iterator

from .. import paths, values
from ..checks.nic_settings import qos_faults, wires
from ..common import InputError, listed
from ..fabric.plan import Plan, make_plan
from ..fabric.ports import ETHERNET
from ..parsers.nic_tools import means
from ..probe.nic_settings import card_of
from ..settings import Settings
from .step import Step

_SERVICE = "gpufabric-roce"
_UNIT = paths.UNIT.format("roce")


def plan(step: Step) -> None:
    settings = step.host.settings
    if not settings.roce_qos:
        step.service(_SERVICE, enabled=False)
        step.delete(_UNIT)
    if settings.roce_qos or settings.roce_firmware:
        fabric = make_plan(step.host.facts, settings)
        if settings.roce_firmware:
            _firmware(step, fabric)
        if settings.roce_qos:
            _qos(step, fabric)


def _qos(step: Step, fabric: Plan) -> None:
    host, facts, settings = step.host, step.host.facts, step.host.settings
    rails = [port for port in fabric.rails if port.link_layer == ETHERNET]
    names = list(dict.fromkeys(name for port in rails for name in wires(port, facts)))
    if not names:
        step.notes.append("No RoCE rail is in sight, so no QoS is set.")
        return
    if any(port.is_lent for port in rails) or fabric.record.lent:
        step.notes.append("A rail is lent to a pod, so QoS is left as it is.")
        return
    for name in (*names, *(port.device for port in rails)):
        if not values.is_plain_name(name):
            raise InputError(f"The name {name!r} cannot stand in a unit file. Rename the device.")
    unread = [name for name in names if name not in facts.get("qos", names)]
    if unread and not host.ahead:
        raise InputError(
            f"`mlnx_qos` cannot read {listed(unread)}. roce_qos needs NVIDIA NICs, with DOCA-OFED's tools."
        )
    step.configure(
        _UNIT,
        *("[Unit]", "Description=Set QoS on the RoCE rails", "Wants=network-online.target"),
        *("After=network-online.target openibd.service", "Before=slurmd.service kubelet.service"),
        *(
            "[Service]",
            "Type=oneshot",
            "RemainAfterExit=yes",
            "# One card that is gone must not keep the others unset.",
        ),
        *(f"ExecStart=-{command}" for name in names for command in _commands(name, settings)),
        "ExecStart=-modprobe rdma_cm",
        *(f"ExecStart=-cma_roce_tos -d {port.device} -p {port.number} -t {settings.roce_tos}" for port in rails),
        *("[Install]", "WantedBy=multi-user.target"),
    )
    drifted = any(qos_faults(facts["qos"][name], settings) for name in names if name in facts.get("qos", {}))
    idle = not facts["services"].get(_SERVICE, {}).get("active")
    restart = host.runs_target_kernel and (drifted or idle)
    step.service(_SERVICE, state="restarted" if restart else None)
    step.disruptive |= restart


def _commands(name: str, settings: Settings) -> Iterator[str]:
    priority = settings.roce_priority
    pfc = ",".join(str(int(settings.roce_pfc and number == priority)) for number in range(8))
    yield f"mlnx_qos -i {name} --trust dscp --pfc {pfc}"
    yield f"mlnx_qos -i {name} --dscp2prio set,{settings.roce_dscp},{priority}"
    ecn = {f"np/enable/{priority}": 1, f"rp/enable/{priority}": 1, "np/cnp_dscp": settings.roce_cnp_dscp}
    for file, value in ecn.items() if settings.roce_ecn else ():
        yield f"sh -c 'echo {value} > /sys/class/net/{name}/ecn/roce_{file}'"


def _firmware(step: Step, fabric: Plan) -> None:
    settings, firmware = step.host.settings, step.host.facts.get("firmware")
    if firmware is None or (step.host.ahead and not firmware["tool"]):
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
                f"{card} shows no {listed(sorted(settings.roce_firmware.keys() - shown))}. Hold roce_firmware against"
                f" `{firmware['tool']} -d {card} query`; a single-port card has no _P2."
            )
            continue
        changes = [
            f"{name}={value}"
            for name, value in settings.roce_firmware.items()
            if not means(shown[name]["next_boot"], value)
        ]
        if changes:
            step.run(
                f"set the firmware of {card}", firmware["tool"], "-d", card, "--yes", "set", *changes, disruptive=True
            )
