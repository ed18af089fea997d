"""Names that every part of the package shares."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Sequence
from typing import Any, Union

# Only for what others define, such as Ansible's results and Kubernetes objects. Our own shapes are typed.
Data = dict[str, Any]
Address = Union[ipaddress.IPv4Address, ipaddress.IPv6Address]
Network = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]
Version = tuple[int, ...]

VERSION = "0.3.0"  # as in galaxy.yml
# Carried by facts, snapshots, plans, reports and the state files on hosts.
SCHEMA = 1
# A line of a DKMS build's log that says why it failed.
BUILD_ERROR = re.compile(r"\b(error|ERROR):|\*\*\* |No space left on device")


class InputError(ValueError):
    """The operator gave something unusable. The message names the cause and the remedy."""


def version_of(text: str) -> Version:
    return tuple(int(part) for part in re.findall(r"[0-9]+", text))


def upstream(version: str) -> str:
    """Return a package's version without its epoch and the packager's revision."""
    return re.split(r"[-+~]", version.split(":")[-1])[0]


def natural_order(name: str) -> list[str]:
    """Return a sort key that puts mlx5_2 before mlx5_10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"([0-9]+)", name)]


def short_name(hostname: str | None) -> str:
    return (hostname or "").partition(".")[0]


def parse_gid(text: str) -> Address:
    address = ipaddress.IPv6Address(text)
    return address.ipv4_mapped or address


def grouped_guid(digits: str) -> str:
    """Return a GUID in groups of four digits, as sysfs writes it."""
    return bytes.fromhex(digits.zfill(16)).hex(":", 2)


def listed(items: Iterable[object]) -> str:
    return ", ".join(str(item) for item in items)


def truncated_list(items: Sequence[object], most: int) -> str:
    """Return at most that many items, and count the rest: "a, b and 3 more"."""
    others = len(items) - most
    return f"{listed(items[:most])} and {others} more" if others > 0 else listed(items)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def printable(text: str) -> str:
    """Return one line with no control characters, for a host's text in a comment or on a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
