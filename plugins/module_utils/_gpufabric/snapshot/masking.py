"""Hides a snapshot's host name, GUIDs and addresses, so that it still gives the same plan."""

from __future__ import annotations

import hmac
import ipaddress
import re
from typing import Any

from ..common import Address, short_name
from ..fabric.nccl_conf import ExistingConf
from ..facts import File
from ..paths import MANAGER_APPLIED, MANAGER_RECORD, STATE
from .take import Snapshot

# These hold versions, which can look like addresses, and nothing that names a site.
_PUBLIC = {
    "packages",
    "kernel",
    "next_kernel",
    "modules",
    "dkms",
    "ofed",
    "driver",
    "firmware",
    "os",
    "nccl_min_version",
}
# A host named like one of its devices must not rename that device.
_DEVICE_NAMES = {"devices", "netdevs", "pci", "gpus", "default_route", "connection"}
_IDENTIFIER = re.compile(
    r"""(?P<gid>\b(?:[0-9a-f]{4}:){7}[0-9a-f]{4}\b)
    | (?P<hardware>\b(?:[0-9a-f]{2}:){5,19}[0-9a-f]{2}\b | \b(?:[0-9a-f]{4}:){3}[0-9a-f]{4}\b(?![:/])
        | (?<=enx)[0-9a-f]{12} | (?<=x)[0-9a-f]{16})
    | (?P<address>(?<![\w.])[0-9]{1,3}(?:\.[0-9]{1,3}){3} | (?<![\w:])(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}(?![\w.]))
        (?:/(?P<length>[0-9]{1,3}))?""",
    re.VERBOSE | re.IGNORECASE,
)
_LINK_LOCAL_V4 = f"{169:08b}{254:08b}"


class Mask:
    """One key gives one mapping, so hosts that are masked together still share their subnets."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def snapshot(self, snapshot: Snapshot) -> Snapshot:
        facts = snapshot["facts"]
        files = {path: self._file(path, file) for path, file in facts["files"].items()}
        short = short_name(facts["hostname"])
        masked: Snapshot = self._walk({**snapshot, "facts": {**facts, "files": files}}, short)
        masked["facts"]["hostname"] = self._host(short) if short else ""
        masked["facts"]["boot"]["id"] = None
        masked["facts"]["ofed_dependents"]["mounts"] = [
            f"/{self._digest(path)[:8]}" for path in facts["ofed_dependents"]["mounts"]
        ]
        masked["facts"].pop("node_descriptions", None)
        masked["facts"]["files"].pop(MANAGER_RECORD, None)  # it names every host
        masked["facts"]["files"].pop(MANAGER_APPLIED, None)
        for neighbour in masked["facts"].get("neighbours", {}).values():
            neighbour["switch"] = self._switch(neighbour["switch"])
            neighbour["name"] = neighbour["switch"]
            neighbour["port"] = re.sub(r"[^0-9/]", "", neighbour["port"])
        masked["variables"].pop("cabling_map", None)
        return {**masked, "masked": True}

    def _switch(self, name: str) -> str:
        return f"switch-{self._digest(name)[:8]}"

    def _file(self, path: str, file: File) -> File:
        text = file.get("text")
        if not text or path.startswith(STATE):
            return file
        # People write names and tickets in comments.
        theirs = {line for line in ExistingConf(text).kept_lines(set()) if line.lstrip().startswith("#")}
        lines = ["#" if line.removesuffix("\r") in theirs else line for line in text.split("\n")]
        return {**file, "text": "\n".join(lines), "sha256": None}

    def _walk(self, value: Any, hostname: str) -> Any:
        if isinstance(value, dict):
            masked = {}
            for key, item in value.items():
                name_to_hide = "" if key in _DEVICE_NAMES else hostname
                masked[self._walk(key, "")] = item if key in _PUBLIC else self._walk(item, name_to_hide)
            return masked
        if isinstance(value, (list, tuple)):
            return [self._walk(item, hostname) for item in value]
        if not isinstance(value, str):
            return value
        if hostname:
            value = re.sub(rf"(?<![\w-]){re.escape(hostname)}(\.[a-z][\w-]*)*(?![\w-])", self._host(hostname), value)
        return _IDENTIFIER.sub(self._identifier, value)

    def _host(self, name: str) -> str:
        return f"host-{self._digest(name)[:8]}"

    def _identifier(self, match: re.Match[str]) -> str:
        if match["hardware"]:
            digits = iter(self._digest(match[0].replace(":", "").lower()))
            return "".join(character if character == ":" else next(digits) for character in match[0])
        try:
            address = ipaddress.ip_address(match["gid"] or match["address"])
            masked = self._address(address)
            if match["length"]:
                return str(ipaddress.ip_network(f"{masked}/{match['length']}", strict=False))
        except ValueError:
            return match[0]
        return masked.packed.hex(":", 2) if match["gid"] else str(masked)

    def _address(self, address: Address) -> Address:
        """Addresses that share a prefix still do, and each keeps its kind."""
        if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
            return ipaddress.IPv6Address(f"::ffff:{self._address(address.ipv4_mapped)}")
        if address.is_unspecified:
            return address
        bits = f"{int(address):0{address.max_prefixlen}b}"
        # Whether a bit flips depends only on the bits before it.
        flips = ""
        for position in range(len(bits)):
            prefix = bits[:position]
            flips += "0" if _tells_the_kind(address, prefix) else str(int(self._digest(prefix)[0], 16) & 1)
        return type(address)(int(address) ^ int(flips, 2))

    def _digest(self, text: str) -> str:
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()


def _tells_the_kind(address: Address, prefix: str) -> bool:
    """Whether the bit after this prefix must stay, for the address to remain private, link-local and so on."""
    if address.version == 6:
        return len(prefix) < (64 if address.is_link_local else 16)
    return len(prefix) < 8 or (len(prefix) < 16 and _LINK_LOCAL_V4.startswith(prefix))
