"""Rails for systemd-networkd."""

from __future__ import annotations

from .. import paths
from ..common import Data
from . import ini
from .layout import RULE_PRIORITY, Link

MODE = "0644"
RELOAD = [["networkctl", "reload"]]
_QUIET = {"ConfigureWithoutCarrier": "yes", "IPv6AcceptRA": "no"}
_STABLE_GIDS = {
    "LinkLocalAddressing": "ipv6",
    "IPv6LinkLocalAddressGenerationMode": "eui64",
    "IPv6PrivacyExtensions": "no",
}
_ADDRESS_ONLY = dict.fromkeys(("UseDNS", "UseNTP", "UseRoutes", "UseGateway", "UseMTU", "UseHostname"), "no")


def files(links: list[Link]) -> dict[str, list[str]]:
    return {
        paths.NETWORKD.format(name): ini.lines(*sections) for link in links for name, sections in _units(link).items()
    }


def bring_up(changed: list[Link]) -> list[list[str]]:
    # The reload makes anew a VRF that was taken down.
    return [*RELOAD, ["networkctl", "reconfigure", *(link.interface for link in changed)]] if changed else []


def _units(link: Link) -> dict[str, list[ini.Section]]:
    def network(name: str, mtu: int | None, **keys: object) -> list[ini.Section]:
        wire: Data = {"MTUBytes": mtu, "RequiredForOnline": "no"}
        return [("Match", {"Name": name}), ("Link", wire), ("Network", {**_QUIET, **keys})]

    routes = [
        {
            "Destination": route.to,
            **({"Gateway": route.via, "GatewayOnLink": "yes"} if route.via else {"Scope": "link"}),
            "Table": route.table,
            "Metric": route.metric,
        }
        for route in link.routes
    ]
    rule = {"From": link.source, "Table": link.table, "Priority": RULE_PRIORITY} if link.source else {}
    address = {"Address": link.address} if link.address else {"DHCP": "ipv4"}
    units = {
        f"{link.name}.network": [
            *network(link.name, link.mtu, VRF=link.vrf, **address, **_STABLE_GIDS),
            ("DHCPv4", {} if link.address else _ADDRESS_ONLY),
            *(("Route", route) for route in routes),
            ("RoutingPolicyRule", rule),
        ]
    }
    if link.vlan:
        units[f"{link.interface}.network"] = network(link.interface, link.mtu, VLAN=link.name, **_STABLE_GIDS)
        units[f"{link.name}.netdev"] = [("NetDev", {"Name": link.name, "Kind": "vlan"}), ("VLAN", {"Id": link.vlan})]
    if link.vrf:
        units[f"{link.vrf}.network"] = network(link.vrf, None, LinkLocalAddressing="no")
        units[f"{link.vrf}.netdev"] = [("NetDev", {"Name": link.vrf, "Kind": "vrf"}), ("VRF", {"Table": link.table})]
    return units
