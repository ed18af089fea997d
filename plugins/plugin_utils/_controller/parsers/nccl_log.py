"""What a log from `NCCL_DEBUG=INFO` says about the network."""

from __future__ import annotations

import ipaddress
import re
from collections import defaultdict
from typing import TypedDict

from ....module_utils._gpufabric.common import InputError
from . import nccl_errors
from .interleaved import Message, separate
from .nccl_errors import Error
from .pasted import plain_text, read_lines
from .wrapping import require_whole_lines

_GID = re.compile(r"\bGID (\d{1,5}) \(([0-9A-Fa-f]{1,16})/([0-9A-Fa-f]{1,16})\)")
_VERSION = re.compile(r"[NR]CCL version ([0-9]+\.[0-9]+\.[0-9]+)")
_NETWORK = re.compile(r"Using network (\w+(?: [A-Z]\w*)*)")
# A line that was torn before it could say GDRDMA does not match, and so counts neither way.
_CHANNEL = re.compile(
    r"\[(send|receive)\] via NET/(\w[\w ]{0,40})/\d+(?:\(\d+\))?"
    r"(?:(/GDRDMA)|(?:/Shared)?(?:/flush=\w+)?(?: comm \S+ nRanks \d+)?$)"
)
# After the port's number may come its rail and its plane.
_PORT = re.compile(r"\[\d+\] ?([\w.-]+?)(?:_dma)?:(\d+)(?::-?\d*){0,2}/(IB|RoCE)(?:/SHARP)?")
_AROUND_PORTS = re.compile(r"[\s\d\[\]{}=,]*(RO\]\s*)?")
_NO_GPUDIRECT = re.compile(r"GPU Direct RDMA Disabled for HCA \d+ '([\w.-]+)'")
_PORT_ERROR = re.compile(r"async (?:\w+ )?event ?: port error")


class Gid(TypedDict):
    index: int
    address: str


class Log(TypedDict):
    version: str | None
    networks: list[str]
    hcas: dict[str, list[str]]  # by host
    link_layers: dict[str, dict[str, list[str]]]  # by host, the ports of `IB` and of `RoCE`
    unopened: dict[str, list[str]]  # by host, the devices that NCCL saw and could not open
    without_gpudirect: dict[str, list[str]]  # by host, the RDMA devices for which NCCL says that it has none
    port_errors: dict[str, int]  # by host, how often a link went down
    channels: int
    gpudirect_channels: int
    receiving_channels: int
    gpudirect_receiving_channels: int
    gids: list[Gid]
    mtus: list[int]
    queue_pairs: int
    ece: bool | None
    settings: dict[str, str]
    errors: list[Error]


def parse(given: object) -> Log:
    require_whole_lines(plain_text("NCCL", given))
    log = parse_if_any(given)
    if log is None:
        raise InputError(
            "The text holds no NCCL log line. Run with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,NET,ENV."
        )
    return log


def parse_if_any(given: object) -> Log | None:
    lines = read_lines("NCCL", given)
    parts = list(separate(lines))
    messages = [message for *__, found in parts for message in found]
    if not messages:
        return None
    text = "\n".join(message.text for message in messages)
    channels = [channel for message in messages for channel in _CHANNEL.findall(message.text)]
    receiving = [gpudirect for way, __, gpudirect in channels if way == "receive"]
    ece = re.findall(r"_ece=\{supported=(\d)", text)
    link_layers = _link_layers(messages)
    rdma_messages = [message for message in messages if not message.text.startswith("NET/Socket")]
    port_errors = _by_host(messages, _PORT_ERROR)
    unopened = _by_host(messages, re.compile(r"Unable to open device ([\w.-]+)$"))
    queue_pairs = _by_host(messages, re.compile(r"IbDev \d+ Port \d+ qp\w+ \d+"))
    return {
        # Older releases print it on a line of its own, without their log's prefix.
        "version": next((match[1] for line in lines if (match := _VERSION.search(line.text))), None),
        "networks": sorted({*_NETWORK.findall(text), *(network for _way, network, _gpudirect in channels)}),
        "hcas": {host: sorted(port for ports in own.values() for port in ports) for host, own in link_layers.items()},
        "link_layers": link_layers,
        "unopened": {host: sorted(set(devices)) for host, devices in unopened.items()},
        "without_gpudirect": {
            host: sorted(set(devices)) for host, devices in _by_host(rdma_messages, _NO_GPUDIRECT).items()
        },
        "port_errors": {host: len(events) for host, events in port_errors.items()},
        "channels": len(channels),
        "gpudirect_channels": sum(bool(gpudirect) for *__, gpudirect in channels),
        "receiving_channels": len(receiving),
        "gpudirect_receiving_channels": sum(map(bool, receiving)),
        "gids": [
            {"index": int(index), "address": _address(*halves)} for index, *halves in dict.fromkeys(_GID.findall(text))
        ],
        "mtus": sorted({128 << int(code) for code in re.findall(r"\bqp(?:n|_num) \d+ mtu ([1-5])\b", text)}),
        "queue_pairs": sum(len(set(pairs)) for pairs in queue_pairs.values()),
        "ece": "1" in ece if ece else None,
        "settings": dict(re.findall(r"\b(NCCL_\w+) set (?:by environment )?to (\S*[^.\s])", text)),
        "errors": nccl_errors.from_nccl(messages) or nccl_errors.from_program([line for line, *__ in parts]),
    }


def _by_host(messages: list[Message], pattern: re.Pattern[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for message in messages:
        for match in pattern.findall(message.text):
            found[message.host].append(match)
    return found


def _link_layers(messages: list[Message]) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, set[str]]] = {}
    for host, text, *__ in messages:
        said = re.match(r"NET/IB ?: (?:Using|No device found)([^;]*)(;?)", text)
        if said is None:
            continue
        # Half of a list would read as lost ports.
        is_whole = said[2] or "No device" in said[0] or _AROUND_PORTS.fullmatch(_PORT.sub("", said[1]))
        if is_whole:
            own = found.setdefault(host, {})
            for device, port, layer in _PORT.findall(said[1]):
                own.setdefault(layer, set()).add(f"{device}:{port}")
    return {host: {layer: sorted(ports) for layer, ports in own.items()} for host, own in found.items()}


def _address(*halves: str) -> str:
    """Return the address in a logged GID.

    NCCL prints each half of a GID as a little-endian number.
    """
    address = ipaddress.IPv6Address(b"".join(int(half, 16).to_bytes(8, "little") for half in halves))
    return str(address.ipv4_mapped or address)
