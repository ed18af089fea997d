"""A model of how NCCL reads nccl.conf, filters ports and picks a GID, faults included."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..common import Network, Version
from ..hardware import ETHERNET, INFINIBAND
from ..settings.nccl_keys import ADDR_FAMILY, ADDR_RANGE, GDR_LEVEL, GID_INDEX, HCA, MAX_VALUE_BYTES
from .ports import Gid, Port

NEWEST = (2, 32, 7)
SEES_PEERMEM_MODULE_SINCE = (2, 23)
C2C_IS_NEAR_SINCE = (2, 27)
_EMPTY_PORT_IS_ANY_SINCE = (2, 30, 7)
AUTO_GID_SINCE = (2, 21)
_STRIPS_CR_SINCE = (2, 30, 3)
_32_PORTS_SINCE = (2, 18, 5)
_NUMBERED_LEVELS = ("LOC", "PIX", "PXB", "PHB", "SYS")
_OTHER_LEVELS = {"NVL": "LOC", "NVB": "LOC", "C2C": "LOC", "P2C": "PXB", "PXN": "PXB"}  # by their effect on a NIC

Environment = dict[str, str]


class Entry(NamedTuple):
    name: str
    port: int  # -1 for every port


class HcaFilter(NamedTuple):
    excludes: bool
    exact: bool
    entries: list[Entry]

    def entry_takes(self, entry: Entry, port: Port) -> bool:
        named = port.device == entry.name if self.exact else port.device.startswith(entry.name)
        return named and entry.port in (-1, port.number)

    def takes(self, port: Port) -> bool:
        matched = not self.entries or any(self.entry_takes(entry, port) for entry in self.entries)
        return matched != self.excludes

    def takes_interface(self, name: str) -> bool:
        """Return whether a value of NCCL_SOCKET_IFNAME selects this interface."""
        matched = any(name == entry.name if self.exact else name.startswith(entry.name) for entry in self.entries)
        return (matched or not self.entries) != self.excludes


def versions_from(oldest: Version) -> list[Version]:
    """Return the NCCL releases to check a file against. Every change of behaviour lies between the two."""
    return [oldest, max(oldest, NEWEST)]


def max_ports(version: Version) -> int:
    return 32 if version >= _32_PORTS_SINCE else 16


def parse_conf(text: str, version: Version = NEWEST) -> Environment:
    """Parse nccl.conf as NCCL does.

    Both sides of the first `=` are taken as they stand, and the first definition wins.
    """
    environment: Environment = {}
    for line in text.split("\n"):
        key, equals, value = line.partition("=")
        if version >= _STRIPS_CR_SINCE:
            value = value.removesuffix("\r")
        if equals and not key.startswith("#"):
            environment.setdefault(key, value.encode()[:MAX_VALUE_BYTES].decode(errors="ignore"))
    return environment


def integer(environment: Environment, key: str, default: int) -> int:
    """Read an integer as NCCL does, like strtoll with base 0: `010` is 8, and a word is 0."""
    if not environment.get(key):
        return default
    match = re.match(r"\s*([+-]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([0-9]+))", environment[key])
    if not match:
        return 0
    sign, hexadecimal, octal, decimal = match.groups()
    if hexadecimal:
        size = int(hexadecimal, 16)
    elif octal:
        size = int(octal, 8)
    else:
        size = int(decimal)
    return -size if sign == "-" else size


def parse_hca(value: str, version: Version = NEWEST) -> HcaFilter:
    excludes, exact = value.startswith("^"), value.removeprefix("^").startswith("=")
    entries = []
    for item in value.removeprefix("^").removeprefix("=").split(","):
        name, colon, fields = item.partition(":")
        port = fields.partition(":")[0]
        if not name:
            continue
        if not colon or (not port and version >= _EMPTY_PORT_IS_ANY_SINCE):
            entries.append(Entry(name, -1))
        else:
            digits = re.match(r"\s*[+-]?[0-9]+", port)
            entries.append(Entry(name, int(digits[0]) if digits else 0))
    return HcaFilter(excludes, exact, entries[: max_ports(version)])


def used_ports(environment: Environment, active: Iterable[Port], version: Version = NEWEST) -> list[Port]:
    hca = parse_hca(environment.get(HCA, ""), version)
    usable = [port for port in active if port.link_layer in (INFINIBAND, ETHERNET) and hca.takes(port)]
    return usable[: max_ports(version)]


def gdr_level(environment: Environment) -> str:
    """Return the farthest of LOC, PIX, PXB, PHB and SYS at which NCCL uses GPUDirect.

    It ignores a name that it lacks.
    """
    value = environment.get(GDR_LEVEL, "")
    if value[:1].isdecimal():
        return _NUMBERED_LEVELS[min(integer(environment, GDR_LEVEL, 0), len(_NUMBERED_LEVELS) - 1)]
    return value if value in _NUMBERED_LEVELS else _OTHER_LEVELS.get(value, "PXB")


def gid_index(environment: Environment, gids: Iterable[Gid], version: Version = NEWEST) -> int:
    """Return the index that NCCL uses on a RoCE port with this table."""
    if version < AUTO_GID_SINCE:
        return integer(environment, GID_INDEX, 0)
    pinned = integer(environment, GID_INDEX, -1)
    return pinned if pinned >= 0 else _search_table(environment, gids)


def _search_table(environment: Environment, gids: Iterable[Gid]) -> int:
    family = 6 if environment.get(ADDR_FAMILY) == "AF_INET6" else 4
    wanted_version = integer(environment, "NCCL_IB_ROCE_VERSION_NUM", 2)
    within = _address_range(environment, family)
    table = {gid.index: gid for gid in gids}
    choice = table.get(0, Gid(0, ipaddress.IPv6Address(0), None))
    for index in sorted(table.keys() - {0}):
        gid = table[index]
        if gid.address.version != family or (within and gid.address not in within):
            continue
        improves = gid.version == wanted_version and (not _usable(choice) or choice.version != wanted_version)
        if choice.address.version != family or (_usable(gid) and improves):
            choice = gid
    return choice.index


def _usable(gid: Gid) -> bool:
    """Return whether NCCL would consider this GID.

    NCCL shuns fe80::/64 but takes 169.254/16.
    """
    return not gid.address.is_unspecified and (gid.address.version == 4 or gid.routable)


def _address_range(environment: Environment, family: int) -> Network | None:
    text = environment.get(ADDR_RANGE, "")
    try:
        network = ipaddress.ip_network(text.strip(), strict=False)
    except ValueError:
        return None
    return network if "/" in text and network.prefixlen and network.version == family else None
