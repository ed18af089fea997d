"""The service node: a bond to the two service leaves, and a DHCP pool on each VLAN."""

from __future__ import annotations

import hashlib
import ipaddress
from itertools import combinations
from typing import TypedDict

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.network import devices
from ....module_utils._gpufabric.settings.rails import MAX_NAME
from ....module_utils._gpufabric.settings.variables import Settings
from ..install import packages
from ..install.package import Package
from ..install.platform import package_manager
from ..work.items import Command
from ..work.step import Step

_SERVICE = "gpufabric-dhcp"

Pools = dict[str, tuple[int, ipaddress.IPv4Network]]  # by interface, its VLAN and subnet


class _Record(TypedDict, total=False):
    interfaces: list[str]
    sha256: str


def plan(step: Step) -> None:
    host, facts = step.host, step.host.facts
    pools = _pools(host.settings)
    _check_interfaces(step)
    # Debian's full package would start a DNS server on every interface.
    dnsmasq = Package("dnsmasq-base" if package_manager(facts) == "apt" else "dnsmasq")
    packages.install_from_distribution(step, "dnsmasq", packages.missing(facts, [dnsmasq]))
    _write_interfaces(step, pools)
    _write_dnsmasq(step, pools)
    digest = hashlib.sha256("".join(step.files.values()).encode()).hexdigest()
    record = to_document({"interfaces": list(pools), "sha256": digest})
    step.write(paths.DHCP_RECORD, record)
    started = "started" if host.runs_target_kernel else None
    step.service("systemd-networkd", state=started)
    applied = host.stored(paths.DHCP_APPLIED, _Record)
    if host.runs_target_kernel and to_document(applied) != record:
        step.add(Command("reload_networkd", "bring the interfaces up", ["networkctl", "reload"]))
        for name in applied.get("interfaces", []):
            if name not in pools and name in facts["netdevs"]:
                step.add(Command("remove_vlan", f"remove {name}", ["ip", "link", "delete", "dev", name], subject=name))
        step.add(Command("restart_dnsmasq", "have dnsmasq read its pools", ["systemctl", "restart", _SERVICE]))
        step.mark_applied("finish", paths.DHCP_RECORD, paths.DHCP_APPLIED)
    step.service(_SERVICE, state=started)


def _pools(settings: Settings) -> Pools:
    vlans = settings.fabric_dhcp_vlans or settings.switch_fabric_vlans
    if not (vlans and settings.fabric_dhcp_interfaces):
        raise InputError("Set fabric_dhcp_interfaces, and either fabric_dhcp_vlans or switch_fabric_vlans.")
    pools: Pools = {}
    for vlan in vlans:
        if vlan > 255 and vlan not in settings.fabric_dhcp_subnets:
            raise InputError(f"VLAN {vlan} does not fit in 10.10.V.0/24. Give it a subnet in fabric_dhcp_subnets.")
        name = f"{settings.fabric_dhcp_bond}.{vlan}"
        subnet = ipaddress.IPv4Network(settings.fabric_dhcp_subnets.get(vlan, f"10.10.{vlan}.0/24"))
        if len(name) > MAX_NAME or subnet.prefixlen > 30:
            raise InputError(f"{name} needs a name of at most {MAX_NAME} characters, and a subnet of /30 or more.")
        pools[name] = (vlan, subnet)
    for (vlan, subnet), (other, other_subnet) in combinations(pools.values(), 2):
        if subnet.overlaps(other_subnet):
            raise InputError(f"The subnets of VLAN {vlan} and VLAN {other} overlap. Correct fabric_dhcp_subnets.")
    return pools


def _check_interfaces(step: Step) -> None:
    facts, settings = step.host.facts, step.host.settings
    protected, bond = devices.protected_interfaces(facts), settings.fabric_dhcp_bond
    if "systemd-networkd" not in facts["services"]:
        step.errors.append("The service node's interfaces need systemd-networkd. Install it.")
    if bond in facts["netdevs"] and paths.DHCP_RECORD not in facts["files"]:
        step.errors.append(
            f"{bond} exists, and this collection did not create it. Choose another name in fabric_dhcp_bond."
        )
    for name in settings.fabric_dhcp_interfaces:
        if name not in facts["netdevs"]:
            step.errors.append(
                f"The host has no {name}, only {listed(facts['netdevs'])}. Correct fabric_dhcp_interfaces."
            )
        elif name in protected:
            step.errors.append(
                f"{name} carries {protected[name]}, so it is not touched. Correct fabric_dhcp_interfaces."
            )


def _write_interfaces(step: Step, pools: Pools) -> None:
    settings, bond = step.host.settings, step.host.settings.fabric_dhcp_bond

    def network(name: str, **keys: object) -> None:
        variables = {"name": name, "mtu": settings.fabric_network_mtu, "vlans": [], "bond": None, "address": None}
        step.want(managed_files.DHCP_NETWORK.named(f"{name}.network", "dhcp.network.j2"), {**variables, **keys})

    step.want(managed_files.DHCP_NETWORK.named(f"{bond}.netdev", "dhcp-bond.netdev.j2"), {"name": bond})
    network(bond, vlans=list(pools))
    for name in settings.fabric_dhcp_interfaces:
        network(name, bond=bond)
    for name, (vlan, subnet) in pools.items():
        step.want(
            managed_files.DHCP_NETWORK.named(f"{name}.netdev", "dhcp-vlan.netdev.j2"), {"name": name, "vlan": vlan}
        )
        network(name, address=f"{subnet[-2]}/{subnet.prefixlen}")
    step.delete_others([managed_files.DHCP_NETWORK.path])


def _write_dnsmasq(step: Step, pools: Pools) -> None:
    variables: dict[str, object] = {
        "pools": [
            {"interface": name, "first": str(subnet[1]), "last": str(subnet[-3]), "netmask": str(subnet.netmask)}
            for name, (__, subnet) in pools.items()
        ],
        "max_leases": sum(subnet.num_addresses for __, subnet in pools.values()),
        "lease_minutes": step.host.settings.fabric_dhcp_lease_minutes,
    }
    step.want(managed_files.DHCP_CONF, variables)
    step.want(managed_files.DHCP_UNIT)
