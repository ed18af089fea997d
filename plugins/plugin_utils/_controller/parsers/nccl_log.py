"""What a log from `NCCL_DEBUG=INFO` says about the network."""

from __future__ import annotations

import ipaddress
import re
from collections import defaultdict
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError
from .pasted import plain_text

_LINE = re.compile(r"(?<![\w.-])([\w.-]+):\d+:\d+ \[\d+\] .*?NCCL (?:INFO|WARN) (.*)")
_GID = re.compile(r"\bGID (\d+) \(([0-9A-Fa-f]{1,16})/([0-9A-Fa-f]{1,16})\)")


class Gid(TypedDict):
    index: int
    address: str


class Error(TypedDict):
    host: str
    text: str


class Log(TypedDict):
    version: str | None
    networks: list[str]
    hcas: dict[str, list[str]]  # by host
    channels: int
    gpudirect_channels: int
    gids: list[Gid]
    mtus: list[int]
    queue_pairs: int
    ece: bool | None
    settings: dict[str, str]
    errors: list[Error]


def parse(given: object) -> Log:
    lines: list[tuple[str, str]] = _LINE.findall(plain_text("NCCL", given))
    if not lines:
        raise InputError(
            "The text holds no NCCL log line. Run with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,NET,ENV."
        )
    text = "\n".join(message for _, message in lines)
    version = re.search(r"NCCL version ([0-9.]+)", text)
    channels = re.findall(r"\[(?:send|receive)\] via NET/(\w+)/\d+(\S*)", text)
    ece = re.findall(r"_ece=\{supported=(\d)", text)
    return {
        "version": version[1] if version else None,
        "networks": sorted({*re.findall(r"Using network (\S+)", text), *(network for network, _ in channels)}),
        "hcas": _hcas(lines),
        "channels": len(channels),
        "gpudirect_channels": sum("GDRDMA" in suffix for _, suffix in channels),
        "gids": [
            {"index": int(index), "address": _address(*halves)} for index, *halves in dict.fromkeys(_GID.findall(text))
        ],
        "mtus": sorted({128 << int(code) for code in re.findall(r"\bqp(?:n|_num) \d+ mtu ([1-5])\b", text)}),
        "queue_pairs": len(
            {(host, pair) for host, message in lines for pair in re.findall(r"IbDev \d+ Port \d+ qp\w+ \d+", message)}
        ),
        "ece": "1" in ece if ece else None,
        "settings": dict(re.findall(r"(NCCL_\w+) set (?:by environment )?to (\S*[^.\s])", text)),
        "errors": [
            {"host": host, "text": message.strip()}
            for host, message in lines
            if re.search(r"Got completion|Call to ibv_\w+ failed|async fatal event", message)
            and "retrying" not in message
        ],
    }


def has_lines(text: str) -> bool:
    return bool(_LINE.search(text))


def _hcas(lines: list[tuple[str, str]]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for host, message in lines:
        if re.match(r"NET/IB ?: (Using|No device found)", message):
            found[host].update(re.findall(r"\[\d+\]([^\s:]+:\d+)", message.partition(";")[0]))
    return {host: sorted(names) for host, names in found.items()}


def _address(*halves: str) -> str:
    """NCCL prints each half of a GID as a little-endian number."""
    address = ipaddress.IPv6Address(b"".join(int(half, 16).to_bytes(8, "little") for half in halves))
    return str(address.ipv4_mapped or address)
