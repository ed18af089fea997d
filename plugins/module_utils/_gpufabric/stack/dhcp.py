"""The service node: a bond to the two service leaves, and a DHCP pool on each VLAN."""

from __future__ import annotations

import ipaddress
from itertools import combinations

from .. import paths
from ..common import InputError, listed, to_document
from ..network import devices, ini
from ..network.rails import MAX_NAME
from ..settings import Settings
from . import packages
from .packages import Package
from .platform import package_manager
from .step import Step, marked, sha256

_SERVICE = "gpufabric-dhcp"
_DNSMASQ = "/usr/sbin/dnsmasq"
_QUIET = {"LinkLocalAddressing": "no", "IPv6AcceptRA": "no", "ConfigureWithoutCarrier": "yes"}

Pools = dict[str, tuple[int, ipaddress.IPv4Network]]  # by interface, its VLAN and subnet


def plan(step: Step) -> None:
    host, facts, settings = step.host, step.host.facts, step.host.settings
    pools = _pools(settings)
    _check_interfaces(step)
    manager = package_manager(facts)
    # Debian's full package would start a DNS server on every interface.
    dnsmasq = Package("dnsmasq-base" if manager == "apt" else "dnsmasq")
    packages.install_from_distribution(step, manager, packages.missing(facts, [dnsmasq]))
    for name, sections in _interfaces(settings, pools).items():
        step.configure(paths.DHCP_NETWORK.format(name), *ini.lines(*sections))
    step.delete_others([paths.DHCP_NETWORK.format("*")])
    step.write(paths.DHCP_CONF, marked(*_dnsmasq(settings, pools)), validate=f"{_DNSMASQ} --test --conf-file=%s")
    step.configure(
        paths.UNIT.format("dhcp"),
        *("[Unit]", "Description=DHCP for the RoCE fabric", "After=systemd-networkd.service", "[Service]"),
        f"ExecStartPre={_DNSMASQ} --test --conf-file={paths.DHCP_CONF}",
        f"ExecStart={_DNSMASQ} --keep-in-foreground --pid-file --conf-file={paths.DHCP_CONF}",
        *("Restart=on-failure", "RestartSec=5", "StateDirectory=gpufabric", "[Install]", "WantedBy=multi-user.target"),
    )
    record = to_document({"interfaces": list(pools), "sha256": sha256("".join(step.files.values()))})
    step.write(paths.DHCP_RECORD, record)
    started = "started" if host.runs_target_kernel else None
    step.service("systemd-networkd", state=started)
    applied = host.claim(paths.DHCP_APPLIED)
    if host.runs_target_kernel and to_document(applied) != record:
        step.run("bring the interfaces up", "networkctl", "reload")
        for name in (name for name in applied.get("interfaces", []) if name not in pools and name in facts["netdevs"]):
            step.run(f"remove {name}", "ip", "link", "delete", "dev", name)
        step.run("have dnsmasq read its pools", "systemctl", "restart", _SERVICE)
        step.run("finish", "cp", paths.DHCP_RECORD, paths.DHCP_APPLIED)
    step.service(_SERVICE, state=started)


def _pools(settings: Settings) -> Pools:
    vlans = settings.fabric_dhcp_vlans or settings.switch_fabric_vlans
    if not (vlans and settings.fabric_dhcp_interfaces):
        raise InputError("Set fabric_dhcp_interfaces, and either fabric_dhcp_vlans or switch_fabric_vlans.")
    pools: Pools = {}
    for vlan in vlans:
        if vlan > 255 and vlan not in settings.fabric_dhcp_subnets:
            raise InputError(f"VLAN {vlan} does not fit in 10.10.V.0/24. Give it a subnet in fabric_dhcp_subnets.")
        name, subnet = (
            f"{settings.fabric_dhcp_bond}.{vlan}",
            ipaddress.IPv4Network(settings.fabric_dhcp_subnets.get(vlan, f"10.10.{vlan}.0/24")),
        )
        if len(name) > MAX_NAME or subnet.prefixlen > 30:
            raise InputError(f"{name} needs a name of at most {MAX_NAME} characters, and a subnet of /30 or more.")
        pools[name] = (vlan, subnet)
    for (vlan, subnet), (other, other_subnet) in combinations(pools.values(), 2):
        if subnet.overlaps(other_subnet):
            raise InputError(f"The subnets of VLAN {vlan} and VLAN {other} overlap. Correct fabric_dhcp_subnets.")
    return pools


def _check_interfaces(step: Step) -> None:
    facts, settings = step.host.facts, step.host.settings
    lifelines, bond = devices.lifelines(facts), settings.fabric_dhcp_bond
    if "systemd-networkd" not in facts["services"]:
        step.errors.append("The service node's interfaces need systemd-networkd. Install it.")
    if bond in facts["netdevs"] and paths.DHCP_RECORD not in facts["files"]:
        step.errors.append(f"{bond} exists, and is not ours. Choose another name in fabric_dhcp_bond.")
    for name in settings.fabric_dhcp_interfaces:
        if name not in facts["netdevs"]:
            step.errors.append(
                f"The host has no {name}, only {listed(facts['netdevs'])}. Correct fabric_dhcp_interfaces."
            )
        elif name in lifelines:
            step.errors.append(
                f"{name} carries {lifelines[name]}, so it is not touched. Correct fabric_dhcp_interfaces."
            )


def _interfaces(settings: Settings, pools: Pools) -> dict[str, list[ini.Section]]:
    bond = settings.fabric_dhcp_bond

    def network(name: str, **keys: object) -> list[ini.Section]:
        link = {"MTUBytes": settings.fabric_network_mtu, "RequiredForOnline": "no"}
        return [("Match", {"Name": name}), ("Link", link), ("Network", {**_QUIET, **keys})]

    units = {
        # The leaves' ports are no port channel, so only one member may carry traffic.
        f"{bond}.netdev": [
            ("NetDev", {"Name": bond, "Kind": "bond"}),
            ("Bond", {"Mode": "active-backup", "MIIMonitorSec": "100ms"}),
        ],
        f"{bond}.network": network(bond, VLAN=list(pools)),
        **{f"{name}.network": network(name, Bond=bond) for name in settings.fabric_dhcp_interfaces},
    }
    for name, (vlan, subnet) in pools.items():
        units[f"{name}.netdev"] = [("NetDev", {"Name": name, "Kind": "vlan"}), ("VLAN", {"Id": vlan})]
        units[f"{name}.network"] = network(name, Address=f"{subnet[-2]}/{subnet.prefixlen}")
    return units


def _dnsmasq(settings: Settings, pools: Pools) -> list[str]:
    lease = f"{settings.fabric_dhcp_lease_minutes}m"
    return [
        *(
            "# No DNS, and with these two options empty, no router and no name server.",
            "port=0",
            "dhcp-option=3",
            "dhcp-option=6",
        ),
        *("bind-dynamic", "except-interface=lo", "dhcp-authoritative", f"dhcp-leasefile={paths.STATE}/dhcp.leases"),
        f"dhcp-lease-max={sum(subnet.num_addresses for _, subnet in pools.values())}",
        *(f"interface={name}" for name in pools),
        *(f"dhcp-range={subnet[1]},{subnet[-3]},{subnet.netmask},{lease}" for _, subnet in pools.values()),
    ]
