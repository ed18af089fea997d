"""Readers for values as people type them, so that INI, YAML and `-e` mean the same."""

from __future__ import annotations

import ast
import ipaddress
import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Callable, Generic, TypeVar
from urllib.parse import urlsplit

from ..common import Data, InputError, listed

Value = TypeVar("Value", covariant=True)
Item = TypeVar("Item")


@dataclass(frozen=True)
class Reader(Generic[Value]):
    """Turns what was typed into one type, or raises InputError with the end of a sentence that says what is allowed."""

    takes: str  # for the manual, such as "true or false"
    read: Callable[[object], Value]
    takes_free_text: bool = True  # so that a vaulted value could be a secret, as `true` or `580.95.05` cannot

    def __call__(self, value: object) -> Value:
        return self.read(value)


def reader(takes: str, *, takes_free_text: bool = True) -> Callable[[Callable[[object], Item]], Reader[Item]]:
    return lambda read: Reader(takes, read, takes_free_text)


_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in ("", "~", "null", "None"))


def spelled_boolean(value: object) -> bool | None:
    return _BOOLEANS.get(str(value).strip().lower())


@reader("text")
def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)) or not str(value).strip().isprintable():
        raise InputError("must be one line of text")
    return str(value).strip()


@reader("true or false", takes_free_text=False)
def boolean(value: object) -> bool:
    result = {"1": True, "0": False}.get(str(value).strip(), spelled_boolean(value))
    if result is None:
        raise InputError("must be true or false")
    return result


@reader("auto, true or false", takes_free_text=False)
def boolean_or_auto(value: object) -> bool | str:
    try:
        return "auto" if keyword(value) == "auto" else boolean(value)
    except InputError as error:
        raise InputError("must be auto, true or false") from error


def integer(lowest: int, highest: int | None = None) -> Reader[int]:
    bounds = f"of {lowest} or more" if highest is None else f"from {lowest} to {highest}"

    def read(value: object) -> int:
        match = re.fullmatch(r"(-?[0-9]+)(\.0)?", str(value).strip())
        if not match or int(match[1]) < lowest or (highest is not None and int(match[1]) > highest):
            raise InputError(f"must be a whole number {bounds}")
        return int(match[1])

    return Reader(f"a whole number {bounds}", read, takes_free_text=False)


def number(lowest: float, highest: float) -> Reader[float]:
    takes = f"a number from {lowest:g} to {highest:g}"

    def read(value: object) -> float:
        is_number = re.fullmatch(r"[0-9]*\.?[0-9]+(e-?[0-9]+)?", str(value).strip())
        if not is_number or not lowest <= float(str(value)) <= highest:
            raise InputError(f"must be {takes}")
        return float(str(value))

    return Reader(takes, read, takes_free_text=False)


@reader("a keyword")
def keyword(value: object) -> str:
    return str(value).strip().lower().replace("-", "_")


def choice(*allowed: str) -> Reader[str]:
    def read(value: object) -> str:
        for option in allowed:
            if keyword(value) == keyword(option):
                return option
        raise InputError(f"must be one of {listed(allowed)}")

    return Reader(f"one of {listed(allowed)}", read, takes_free_text=False)


def matching(pattern: str, description: str) -> Reader[str]:
    def read(value: object) -> str:
        # YAML has already dropped a float's trailing zeros, and they matter in a version.
        if isinstance(value, float) or not re.fullmatch(pattern, str(value).strip(), re.ASCII):
            raise InputError(f"must be {description}")
        return str(value).strip()

    return Reader(description, read, takes_free_text=not pattern.startswith(r"\d"))


def items(value: object) -> list[object]:
    """Read a list, or a string of words with commas or spaces between them and perhaps brackets around."""
    if isinstance(value, Mapping):
        raise InputError("must be a list, or a string with commas")
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [item for item in value if not is_unset(item)]
    return re.findall(r"""[^\s,'"]+""", text(value).removeprefix("[").removesuffix("]"))


@reader("a list of words, or a string as a shell would split it")
def words(value: object) -> tuple[str, ...]:
    """Read a command's arguments. Commas are common in those, and so do not separate them."""
    value = _structure(value)
    if isinstance(value, (list, tuple)):
        return tuple(map(text, value))
    try:
        return tuple(shlex.split(text(value)))
    except ValueError as error:
        raise InputError("must be a list of words") from error


def list_of(read_item: Reader[Item], takes: str = "") -> Reader[tuple[Item, ...]]:
    def read(value: object) -> tuple[Item, ...]:
        result = []
        for item in items(value):
            try:
                result.append(read_item(item))
            except InputError as error:
                shown = "an entry with an @" if "@" in str(item) else repr(str(item))  # it may hold a password
                raise InputError(f"holds {shown}, but each entry {error}") from error
        return tuple(result)

    return Reader(takes or f"a list, each {read_item.takes}", read, read_item.takes_free_text)


def _structure(value: object) -> object:
    """Parse a list or a mapping that INI or `-e` has given as text."""
    if not isinstance(value, str):
        return value
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(value.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):  # the last two from deep nesting
            continue
    return value


def records(value: object, readers: Mapping[str, Reader[object]], *required: str) -> tuple[Data, ...]:
    """Read a list of mappings, each key with its own reader."""
    entries = _structure(value)
    if not isinstance(entries, (list, tuple)) or not all(isinstance(entry, Mapping) for entry in entries):
        raise InputError(f"must be a list of mappings, with the keys {listed(readers)}")
    return tuple(_record(f"has in entry {n}", entry, readers, required) for n, entry in enumerate(entries, 1))


def record(value: object, readers: Mapping[str, Reader[object]], *required: str) -> Data:
    """Read one mapping, each key with its own reader."""
    return _record("has", mapping(value), readers, required)


def _record(has: str, entry: Data, readers: Mapping[str, Reader[object]], required: Iterable[str]) -> Data:
    given = {key: item for key, item in entry.items() if not is_unset(item)}
    for key in given:
        if key not in readers:
            raise InputError(f"{has} the unknown key {key}; the keys are {listed(readers)}")
    for key in required:
        if key not in given:
            raise InputError(f"{has} no {key}")
    for key, item in given.items():
        try:
            given[key] = readers[key](item)
        except InputError as error:
            raise InputError(f"{has} the {key} {str(item)[:60]!r}, which {error}") from error
    return given


@reader("a mapping")
def mapping(value: object) -> dict[str, object]:
    value = _structure(value)
    if not isinstance(value, Mapping):
        raise InputError('must be a mapping, such as {"key": "value"}')
    return {str(key).strip(): item for key, item in value.items()}


@reader("a subnet with its prefix length")
def subnet(value: object) -> str:
    try:
        network = ipaddress.ip_network(text(value), strict=False)
    except ValueError:
        network = None
    if network is None or "/" not in str(value) or not network.prefixlen:
        raise InputError("must be a subnet with its prefix length, such as 192.0.2.0/24 or fd02::/24")
    return str(network)


@reader("an IP address")
def ip_address(value: object) -> str:
    try:
        return str(ipaddress.ip_address(text(value).replace("%", "?")))
    except ValueError as error:
        raise InputError("must be an IP address, with no prefix length") from error


def is_plain_name(name: str) -> bool:
    """Return whether a name has no special meaning to a shell, a unit file or a path."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name))


@reader("an interface's name")
def interface(value: object) -> str:
    if not is_plain_name(text(value)) or len(text(value)) > 15:
        raise InputError("must be a name of at most 15 letters, digits, dots, hyphens and underscores")
    return text(value)


@reader("text")
def _name(value: object) -> str:
    if isinstance(value, float):
        raise InputError('must be in quotes, as YAML takes a PCI address such as "0000:18:00.0" for a number')
    return text(value)


names = list_of(_name, "a list")
file_path = matching(r"/[^\n]*[^/\n]", "the absolute path of a file")
package_name = matching(r"[A-Za-z0-9][A-Za-z0-9.+_-]*", "a package name")
gdr_level = choice("LOC", "PIX", "PXB", "PHB", "SYS")
_pci = matching(r"(?i)([0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", 'a PCI address in quotes, such as "0000:86:00.0"')
_url = matching(r"(https?://[^/\s]|file:///)[^\s#$]*", "an http://, https:// or file:/// address")


@reader(_pci.takes)
def pci_address(value: object) -> str:
    address = _pci(value).lower()
    return address if address.count(":") == 2 else f"0000:{address}"


@reader(_url.takes)
def url(value: object) -> str:
    address = _url(value)
    try:
        server = urlsplit(address).netloc
    except ValueError as error:
        raise InputError("must name a server, with an IPv6 address between [ and ]") from error
    # A slash in a password makes the rest of it look like a path.
    if "@" in server or ("@" in address and ":" in server.rpartition("]")[2]):
        raise InputError(
            "must hold no credentials; put them in rdma_mirror_username and rdma_mirror_password, and write an @ of the"
            " path as %40"
        )
    return address.rstrip("/")


@reader("an apt suite and its components, such as `noble main`")
def apt_suite(value: object) -> str:
    """Return what follows the address in sources.list. A suite alone gets the component `main`."""
    suite, *components = map(text, items(value)) if items(value) else [""]
    is_flat = suite.endswith("/")
    if not all(re.fullmatch(r"[\w.+~/-]+", word, re.ASCII) for word in (suite, *components)) or (
        is_flat and components
    ):
        raise InputError("must be an apt suite and its components, such as `noble main`, or a folder that ends in /")
    return " ".join([suite, *(components or ([] if is_flat else ["main"]))])


@reader("an OpenPGP fingerprint")
def fingerprint(value: object) -> str:
    digits = str(value).replace(" ", "").upper()
    if not re.fullmatch(r"[0-9A-F]{40}", digits):
        raise InputError("must be an OpenPGP fingerprint of 40 hexadecimal digits")
    return digits
