"""A RoCE rail's QoS, against the `roce_` variables."""

from __future__ import annotations

from ..common import listed
from ..facts import Facts, Qos
from ..hardware import ETHERNET
from ..settings.variables import Settings
from . import broadcom
from .ports import Port


def physical_interfaces(port: Port, facts: Facts) -> list[str]:
    """Return the port's own interface, or the members of its bond."""
    netdevs = {name: facts["netdevs"][name] for name in sorted(port.netdevs) if name in facts["netdevs"]}
    members = [member for netdev in netdevs.values() if netdev["kind"] == "bond" for member in netdev["lowers"]]
    return members or [name for name, netdev in netdevs.items() if not netdev["lowers"]]


def has_ecn_settings(qos: Qos) -> bool:
    """Return whether ECN can be set on the port.

    Only OFED and Broadcom's own driver have them, and not for a virtual function.
    """
    return qos.get("can_set_ecn", qos["cnp_dscp"] is not None)


def reading_command(interface: str, facts: Facts) -> str:
    """Return the command with which an operator can read the interface's QoS."""
    return f"dcb pfc show dev {interface}" if broadcom.has_interface(facts, interface) else f"mlnx_qos -i {interface}"


def why_unreadable(interfaces: list[str], facts: Facts) -> str:
    if broadcom.has_interface(facts, interfaces[0]):
        return f"`dcb` cannot read {listed(interfaces)}. roce_qos needs iproute2's dcb, and a port with DCB turned on."
    return f"`mlnx_qos` cannot read {listed(interfaces)}. roce_qos needs NVIDIA NICs, with DOCA-OFED's tools."


def qos_faults(qos: Qos, settings: Settings) -> list[str]:
    priority, dscp = settings.roce_priority, settings.roce_dscp
    lossless = [priority] if settings.roce_pfc else []
    judges_ecn = settings.roce_ecn and has_ecn_settings(qos)
    cnp_dscp = qos["cnp_dscp"]
    faults = {
        f"it trusts {qos['trust']}": qos["trust"] != "dscp",
        f"PFC is on for {listed(qos['pfc']) or 'no priority'}": qos["pfc"] != lossless,
        f"DSCP {dscp} is not priority {priority}": qos["priorities"].get(str(dscp), priority) != priority,
        f"ECN is off for priority {priority}": judges_ecn and priority not in qos["ecn"],
        "the DSCP of its CNPs cannot be read": judges_ecn and priority in qos["ecn"] and cnp_dscp is None,
        f"CNPs have DSCP {cnp_dscp}": judges_ecn and cnp_dscp not in (None, settings.roce_cnp_dscp),
    }
    return [fault for fault, applies in faults.items() if applies]


def lacks_traffic_class(port: Port, settings: Settings) -> bool:
    """Return whether the port's own traffic class is not the wanted one.

    Without one for the whole port, a library that sets none misses the lossless priority. Only OFED has it.
    """
    return port.traffic_class not in (None, settings.roce_tos)


def has_lossless_class(rails: list[Port], facts: Facts, settings: Settings) -> bool:
    """Return whether nccl.conf may name the class of roce_qos. Rails whose QoS was not read are taken to get it.

    One rail that has lost its QoS does not take the class from the others. `verify` reports that rail.
    """
    if not (settings.roce_qos and rails) or any(port.link_layer != ETHERNET for port in rails):
        return False
    names = [name for port in rails for name in physical_interfaces(port, facts)]
    if "qos" not in facts or not names:
        return True
    dscp, read = str(settings.roce_dscp), [facts["qos"][name] for name in names if name in facts["qos"]]
    return any(
        qos["trust"] == "dscp" and qos["priorities"].get(dscp, settings.roce_priority) == settings.roce_priority
        for qos in read
    )
