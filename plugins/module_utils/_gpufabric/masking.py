"""Hides a snapshot's host name, GUIDs and addresses, so that it still gives the same plan."""

from __future__ import annotations

import hmac
import ipaddress
import re
from typing import Any

from .common import Data
from .fabric.nccl_conf import ExistingConf
from .paths import STATE

# These hold versions, which can look like addresses, and nothing that names a site.
_PUBLIC = {"packages", "kernel", "modules", "dkms", "ofed", "driver", "firmware", "os", "nccl_min_version"}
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

    def snapshot(self, snapshot: Data) -> Data:
        facts = snapshot["facts"]
        files = {path: self._file(path, file) for path, file in facts["files"].items()}
        short = (facts["hostname"] or "").partition(".")[0]
        masked: Data = self._walk({**snapshot, "facts": {**facts, "files": files}}, short)
        masked["facts"]["hostname"] = short and self._host(short)
        masked["facts"]["boot"]["id"] = None
        masked["facts"]["ofed_dependents"]["mounts"] = [
            f"/{self._digest(path)[:8]}" for path in facts["ofed_dependents"]["mounts"]
        ]
        return {**masked, "masked": True}

    def _file(self, path: str, file: Data) -> Data:
        if not file.get("text") or path.startswith(STATE):
            return file
        # People write names and tickets in comments.
        theirs = {line for line in ExistingConf(file["text"]).kept_lines(set()) if line.lstrip().startswith("#")}
        lines = ["#" if line.removesuffix("\r") in theirs else line for line in file["text"].split("\n")]
        return {**file, "text": "\n".join(lines), "sha256": None}

    def _walk(self, value: Any, hostname: str) -> Any:
        if isinstance(value, dict):
            return {
                self._walk(key, ""): item
                if key in _PUBLIC
                else self._walk(
                    item,
                    hostname if key not in ("devices", "netdevs", "pci", "gpus", "default_route", "connection") else "",
                )
                for key, item in value.items()
            }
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

    def _address(
        self, address: ipaddress.IPv4Address | ipaddress.IPv6Address
    ) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        """Addresses that share a prefix still do, and each keeps its kind."""
        if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
            return ipaddress.IPv6Address(f"::ffff:{self._address(address.ipv4_mapped)}")
        bits = f"{int(address):0{address.max_prefixlen}b}"
        kept = 8 if address.version == 4 else 64 if address.is_link_local else 16
        flips = "".join(
            "0"
            if n < kept or (address.version == 4 and n < 16 and _LINK_LOCAL_V4.startswith(bits[:n]))
            else str(int(self._digest(bits[:n])[0], 16) & 1)
            for n in range(len(bits))
        )
        return address if address.is_unspecified else type(address)(int(address) ^ int(flips, 2))

    def _digest(self, text: str) -> str:
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()
