"""A RoCE rail's QoS, against the `roce_` variables."""

from __future__ import annotations

from ..common import listed
from ..facts import Facts, Qos
from ..hardware import ETHERNET
from ..settings.variables import Settings
from .ports import Port


def physical_interfaces(port: Port, facts: Facts) -> list[str]:
    """The port's own interface, or the members of its bond."""
    netdevs = {name: facts["netdevs"][name] for name in sorted(port.netdevs) if name in facts["netdevs"]}
    members = [member for netdev in netdevs.values() if netdev["kind"] == "bond" for member in netdev["lowers"]]
    return members or [name for name, netdev in netdevs.items() if not netdev["lowers"]]


def qos_faults(qos: Qos, settings: Settings) -> list[str]:
    priority, dscp = settings.roce_priority, settings.roce_dscp
    lossless = [priority] if settings.roce_pfc else []
    # Only OFED has ECN settings, and not for a virtual function.
    judges_ecn = settings.roce_ecn and qos["cnp_dscp"] is not None
    faults = {
        f"it trusts {qos['trust']}": qos["trust"] != "dscp",
        f"PFC is on for {listed(qos['pfc']) or 'no priority'}": qos["pfc"] != lossless,
        f"DSCP {dscp} is not priority {priority}": qos["priorities"].get(str(dscp), priority) != priority,
        f"ECN is off for priority {priority}": judges_ecn and priority not in qos["ecn"],
        f"CNPs have DSCP {qos['cnp_dscp']}": judges_ecn and qos["cnp_dscp"] != settings.roce_cnp_dscp,
    }
    return [fault for fault, applies in faults.items() if applies]


def lacks_traffic_class(port: Port, settings: Settings) -> bool:
    """Without one for the whole port, a library that sets none misses the lossless priority. Only OFED has it."""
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
