"""The rails' QoS and firmware settings, against the `roce_` variables."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import FabricPlan
from ..fabric.qos import has_ecn_settings, lacks_traffic_class, physical_interfaces, qos_faults, reading_command
from ..facts import Facts
from ..findings import SITE, Finding, finding
from ..hardware import ETHERNET
from ..nic_tools import is_pending


def check_qos(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    if not plan.settings.roce_qos:
        return
    read = facts.get("qos", {})
    names = [name for port in plan.rails if port.link_layer == ETHERNET for name in physical_interfaces(port, facts)]
    for name in names:
        if name not in read:
            remedy = f"Try `{reading_command(name, facts)}` as root."
            yield finding("unreadable", name, "Its QoS settings cannot be read.", remedy)
            continue
        if plan.settings.roce_ecn and not has_ecn_settings(read[name]):
            message = "It has no ECN settings, as with a virtual function or without the vendor's own driver."
            yield finding("unreadable", name, message, "Set ECN on the physical function, and roce_ecn=false here.")
        if faults := qos_faults(read[name], plan.settings):
            message = f"Its QoS is not as the roce_ variables say: {listed(faults)}."
            yield finding("qos_drift", name, message, f"Run {SITE}.")
    for port in plan.rails:
        if lacks_traffic_class(port, plan.settings):
            message = f"Its own traffic class is not {plan.settings.roce_tos}, so some traffic is not lossless."
            yield finding("qos_drift", port.name, message, f"Run {SITE}.")


def check_firmware(facts: Facts) -> Iterator[Finding]:
    if "firmware" not in facts:
        return
    for card, settings in facts["firmware"]["cards"].items():
        pending = [name for name, value in settings.items() if is_pending(value)]
        if pending:
            message = f"The firmware applies its new {listed(pending)} at the next boot."
            yield finding("reboot_pending", card, message, "Reboot. If that is not enough, power-cycle the host.")
