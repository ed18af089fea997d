"""The rails' QoS and firmware settings, against the `roce_` variables."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import Data, listed
from ..fabric.plan import Plan
from ..fabric.ports import ETHERNET, Port
from ..findings import Finding, finding
from ..settings import Settings


def wires(port: Port, facts: Data) -> list[str]:
    """The port's own interface, or the members of its bond."""
    netdevs = {name: facts["netdevs"][name] for name in sorted(port.netdevs) if name in facts["netdevs"]}
    members = [member for netdev in netdevs.values() if netdev["kind"] == "bond" for member in netdev["lowers"]]
    return members or [name for name, netdev in netdevs.items() if not netdev["lowers"]]


def qos_faults(qos: Data, settings: Settings) -> list[str]:
    priority, dscp = settings.roce_priority, settings.roce_dscp
    faults = {
        f"it trusts {qos['trust']}": qos["trust"] != "dscp",
        f"PFC is on for {listed(qos['pfc']) or 'no priority'}": qos["pfc"] != ([priority] if settings.roce_pfc else []),
        f"DSCP {dscp} is not priority {priority}": qos["priorities"].get(str(dscp), priority) != priority,
        f"ECN is off for priority {priority}": settings.roce_ecn and priority not in qos["ecn"],
        f"CNPs have DSCP {qos['cnp_dscp']}": settings.roce_ecn and qos["cnp_dscp"] != settings.roce_cnp_dscp,
    }
    return [fault for fault, applies in faults.items() if applies]


def check_nic_settings(facts: Data, plan: Plan) -> Iterator[Finding]:
    rails = [port for port in plan.rails if port.link_layer == ETHERNET and plan.settings.roce_qos and "qos" in facts]
    for name in (name for port in rails for name in wires(port, facts)):
        if name not in facts["qos"]:
            yield finding("unreadable", name, "Its QoS settings cannot be read.", f"Try `mlnx_qos -i {name}` as root.")
        elif faults := qos_faults(facts["qos"][name], plan.settings):
            message = f"Its QoS is not as the roce_ variables say: {listed(faults)}."
            yield finding("qos_drift", name, message, "Run the site playbook or the roce role.")
    for card, settings in facts.get("firmware", {}).get("cards", {}).items():
        pending = [name for name, value in settings.items() if value.get("current") != value.get("next_boot")]
        if pending:
            message = f"The firmware takes up its new {listed(pending)} at the next boot."
            yield finding("reboot_pending", card, message, "Reboot. If that is not enough, power-cycle the host.")
