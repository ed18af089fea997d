"""The programs that can own the rails, and which of them a host uses."""

from __future__ import annotations

from typing import Callable, NamedTuple

from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.network.layout import Link
from ..work.host import Host
from ..work.step import Step
from . import netplan, networkd, networkmanager


class Backend(NamedTuple):
    service: str
    write: Callable[[Step, list[Link]], None]
    reload_commands: list[list[str]]
    bring_up: Callable[[list[Link]], list[list[str]]]


BACKENDS = {
    "netplan": Backend("systemd-networkd", netplan.write, netplan.RELOAD, networkd.bring_up),
    "networkd": Backend("systemd-networkd", networkd.write, networkd.RELOAD, networkd.bring_up),
    "networkmanager": Backend("NetworkManager", networkmanager.write, networkmanager.RELOAD, networkmanager.bring_up),
}


def choose_backend(host: Host) -> str:
    if host.settings.fabric_network_backend != "auto":
        return host.settings.fabric_network_backend
    in_use = []
    for name in ("networkd", "networkmanager"):
        service = host.facts["services"].get(BACKENDS[name].service)
        if service and (service["enabled"] or service["active"]):
            in_use.append(name)
    if host.facts["netplan"] and in_use != ["networkmanager"]:
        return "netplan"
    if len(in_use) != 1:
        raise InputError(
            f"{'Both' if in_use else 'Neither of'} systemd-networkd and NetworkManager run here."
            f" Set fabric_network_backend to one of {listed(BACKENDS)}."
        )
    return in_use[0]
