"""The variables of the fabric_network role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import rails, scheme, values
from ..declaration import variable
from ..values import choice, integer, list_of, matching, text


@dataclass(frozen=True)
class FabricNetworkVariables:
    fabric_network_scheme: scheme.Scheme | None = variable(
        None,
        scheme.read_scheme,
        "Addresses for the rails that are found: rail R of host H gets `first` + R x `rail_step` + H x `host_step`."
        " Optional keys are `gateway` (`first`, `last` or `peer`), `vlan`, `planes` and `plane_step`.",
    )
    fabric_network_host_number: int | None = variable(
        None,
        integer(0),
        "The host's number in `fabric_network_scheme`. Unset, the number that ends its short inventory name.",
    )
    fabric_network_rails: tuple[rails.Rail, ...] | None = variable(
        None,
        rails.read_rails,
        "Each rail's `interface` and `address` (with its prefix length, or `dhcp`), and optionally `gateway`,"
        " `plane`, `vlan`, `mtu`, and a `mac` or `pci` by which the interface is found and named. Unset, the network"
        " is left alone; an empty list removes every rail.",
    )
    fabric_network_file: str | None = variable(None, text, "A JSON file on the controller that holds the rails.")
    fabric_network_url: str | None = variable(
        None,
        matching(r"https?://[^/@\s]+(/\S*)?", "an http(s) address with no login"),
        "An address from which each host fetches its rails as JSON, past any proxy.",
    )
    fabric_network_fields: dict[str, str] = variable(
        {},
        rails.read_fields,
        "Where the JSON of `fabric_network_file` or `fabric_network_url` has each value, as dotted paths. `rails`"
        " leads to the list; a rail's own keys, and `prefix_length`, lead into each entry.",
    )
    fabric_network_layout: str = variable(
        "plain",
        choice("plain", "policy", "vrf"),
        "How the rails are routed. `policy` is for rails that share a subnet, and `vrf` gives each a VRF.",
    )
    fabric_network_routes: tuple[str, ...] = variable(
        [], list_of(values.subnet), "The summary prefixes that each rail reaches through its gateway."
    )
    fabric_network_mtu: int = variable(
        4200, rails.mtu, "The MTU of a rail that names none. RoCE's largest packet needs 4200."
    )
    fabric_network_backend: str = variable(
        "auto",
        choice("auto", "netplan", "networkd", "networkmanager"),
        "The network manager that configures the interfaces. `auto` is the one that the host uses.",
    )
