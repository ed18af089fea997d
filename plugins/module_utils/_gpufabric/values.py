"""Readers for values as people type them, so that INI, YAML and `-e` mean the same.

Each raises InputError with the end of a sentence that says what is allowed.
"""

from __future__ import annotations

import ast
import ipaddress
import json
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, Callable
from urllib.parse import urlsplit

from .common import Data, InputError, Version, listed, version_of

Reader = Callable[[Any], Any]

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in ("", "~", "null", "None"))


def spelled_boolean(value: object) -> bool | None:
    return _BOOLEANS.get(str(value).strip().lower())


def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)) or not str(value).strip().isprintable():
        raise InputError("must be one line of text")
    return str(value).strip()


def boolean(value: object) -> bool:
    result = {"1": True, "0": False}.get(str(value).strip(), spelled_boolean(value))
    if result is None:
        raise InputError("must be true or false")
    return result


def integer(lowest: int, highest: int | None = None) -> Reader:
    def read(value: object) -> int:
        match = re.fullmatch(r"(-?[0-9]+)(\.0)?", str(value).strip())
        if not match or int(match[1]) < lowest or (highest is not None and int(match[1]) > highest):
            bounds = f"of {lowest} or more" if highest is None else f"from {lowest} to {highest}"
            raise InputError(f"must be a whole number {bounds}")
        return int(match[1])

    return read


def keyword(value: object) -> str:
    return str(value).strip().lower().replace("-", "_")


def choice(*allowed: str) -> Reader:
    def read(value: object) -> str:
        for option in allowed:
            if keyword(value) == keyword(option):
                return option
        raise InputError(f"must be one of {listed(allowed)}")

    return read


def matching(pattern: str, description: str) -> Reader:
    def read(value: object) -> str:
        # YAML has already dropped a float's trailing zeros, and they matter in a version.
        if isinstance(value, float) or not re.fullmatch(pattern, str(value).strip(), re.ASCII):
            raise InputError(f"must be {description}")
        return str(value).strip()

    return read


def items(value: object) -> list[Any]:
    """A list, or a string of words with commas or spaces between them and perhaps brackets around."""
    if isinstance(value, Mapping):
        raise InputError("must be a list, or a string with commas")
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [item for item in value if not is_unset(item)]
    return re.findall(r"""[^\s,'"]+""", text(value).removeprefix("[").removesuffix("]"))


def words(value: object) -> tuple[str, ...]:
    """A command's arguments, in which commas are common: a list, or a string as a shell would split it."""
    value = _structure(value)
    try:
        return tuple(map(text, value) if isinstance(value, (list, tuple)) else shlex.split(text(value)))
    except ValueError as error:
        raise InputError("must be a list of words") from error


def list_of(read_item: Reader) -> Reader:
    def read(value: object) -> tuple[Any, ...]:
        result = []
        for item in items(value):
            try:
                result.append(read_item(item))
            except InputError as error:
                shown = "an entry with an @" if "@" in str(item) else repr(str(item))  # it may hold a password
                raise InputError(f"holds {shown}, but each entry {error}") from error
        return tuple(result)

    return read


def _structure(value: object) -> object:
    """INI and `-e` give a list or a mapping as text."""
    for parse in (json.loads, ast.literal_eval) if isinstance(value, str) else ():
        try:
            return parse(str(value).strip())
        except (ValueError, SyntaxError, TypeError):
            continue
    return value


def records(value: object, readers: Mapping[str, Reader], *required: str) -> tuple[Data, ...]:
    """A list of mappings, each key with its own reader."""
    entries = _structure(value)
    if not isinstance(entries, (list, tuple)) or not all(isinstance(entry, Mapping) for entry in entries):
        raise InputError(f"must be a list of mappings, with the keys {listed(readers)}")
    result = []
    for number, entry in enumerate(entries, 1):
        given = {key: item for key, item in entry.items() if not is_unset(item)}
        for key in (key for key in (*given, *required) if key not in given or key not in readers):
            problem = f"the unknown key {key}; the keys are {listed(readers)}" if key in given else f"no {key}"
            raise InputError(f"has in entry {number} {problem}")
        for key, item in given.items():
            try:
                given[key] = readers[key](item)
            except InputError as error:
                raise InputError(f"has in entry {number} the {key} {str(item)[:60]!r}, which {error}") from error
        result.append(given)
    return tuple(result)


def mapping(value: object) -> Data:
    value = _structure(value)
    if not isinstance(value, Mapping):
        raise InputError('must be a mapping, such as {"key": "value"}')
    return {str(key).strip(): item for key, item in value.items()}


def subnet(value: object) -> str:
    try:
        network = ipaddress.ip_network(text(value), strict=False)
    except ValueError:
        network = None
    if network is None or "/" not in str(value) or not network.prefixlen:
        raise InputError("must be a subnet with its prefix length, such as 192.0.2.0/24 or fd02::/24")
    return str(network)


def ip_address(value: object) -> str:
    try:
        return str(ipaddress.ip_address(text(value).replace("%", "?")))
    except ValueError as error:
        raise InputError("must be an IP address, with no prefix length") from error


def is_plain_name(name: str) -> bool:
    """One that means nothing to a shell, a unit file or a path."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name))


def interface(value: object) -> str:
    if not is_plain_name(text(value)) or len(text(value)) > 15:
        raise InputError("must be a name of at most 15 letters, digits, dots, hyphens and underscores")
    return text(value)


def pci_address(value: object) -> str:
    address = matching(
        r"(?i)([0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", 'a PCI address in quotes, such as "0000:86:00.0"'
    )(value)
    return f"0000:{address}".lower()[-12:]


def number(lowest: float, highest: float) -> Reader:
    def read(value: object) -> float:
        if (
            not re.fullmatch(r"[0-9]*\.?[0-9]+(e-?[0-9]+)?", str(value).strip())
            or not lowest <= float(str(value)) <= highest
        ):
            raise InputError(f"must be a number from {lowest:g} to {highest:g}")
        return float(str(value))

    return read


def url(value: object) -> str:
    address = matching(r"(https?://[^/\s]|file:///)[^\s#$]*", "an http://, https:// or file:/// address")(value)
    try:
        server = urlsplit(address).netloc
    except ValueError as error:
        raise InputError("must name a server, with an IPv6 address between [ and ]") from error
    if "@" in server:
        raise InputError("must hold no credentials; put them in rdma_mirror_username and rdma_mirror_password")
    return str(address).rstrip("/")


def fingerprint(value: object) -> str:
    digits = str(value).replace(" ", "").upper()
    if not re.fullmatch(r"[0-9A-F]{40}", digits):
        raise InputError("must be an OpenPGP fingerprint of 40 hexadecimal digits")
    return digits


def nccl_version(value: object) -> Version:
    if not re.fullmatch(r"v?2\.[0-9]+(\.[0-9]+(-[0-9]+)?)?", str(value).strip()):
        raise InputError("must be an NCCL version, such as 2.21 or 2.18.5")
    major, minor, *patch = version_of(str(value))[:3]
    # YAML reads 2.20 as the number 2.2, and nobody still runs NCCL 2.1 to 2.3.
    if not patch and minor <= 3:
        minor *= 10
    return (major, minor, *patch)


def gid_index(value: object) -> str | int:
    if keyword(value) in ("auto", "pin"):
        return keyword(value)
    try:
        index: int = integer(-1, 1023)(value)
    except InputError as error:
        raise InputError("must be auto, pin or an index from 0 to 1023") from error
    return "auto" if index == -1 else index
