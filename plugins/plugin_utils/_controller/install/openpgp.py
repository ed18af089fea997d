"""Just enough OpenPGP (RFC 4880) to keep the keys that we trust, on hosts that have no gpg yet."""

from __future__ import annotations

import base64
import hashlib
import re
import textwrap
from collections.abc import Iterator

_PUBLIC_KEY = 6
_TRUST = 12
_ARMOR = re.compile(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END", re.DOTALL)


def keys_in(data: bytes) -> dict[str, bytes]:
    """Return each primary key, with its user ids and subkeys, by fingerprint. Raises ValueError for anything else."""
    keys: dict[str, bytes] = {}
    fingerprint = None
    for tag, packet, body in _packets(_dearmored(data)):
        if tag == _PUBLIC_KEY:
            if body[:1] != b"\4" or len(body) > 0xFFFF:
                raise ValueError("only version 4 keys are understood")
            fingerprint = hashlib.sha1(b"\x99" + len(body).to_bytes(2, "big") + body).hexdigest().upper()
            keys[fingerprint] = b""
        if fingerprint is None:
            break
        if tag != _TRUST:
            keys[fingerprint] += packet
    if not keys:
        raise ValueError("it holds no public key")
    return keys


def armored(key: bytes) -> str:
    checksum = 0xB704CE
    for byte in key:
        checksum ^= byte << 16
        for __ in range(8):
            checksum = checksum << 1 ^ (0x1864CFB if checksum & 0x800000 else 0)
    lines = [
        *textwrap.wrap(base64.b64encode(key).decode(), 64),
        "=" + base64.b64encode(checksum.to_bytes(3, "big")).decode(),
    ]
    return "\n".join(["-----BEGIN PGP PUBLIC KEY BLOCK-----", "", *lines, "-----END PGP PUBLIC KEY BLOCK-----", ""])


def _dearmored(data: bytes) -> bytes:
    blocks = [
        b"".join(line for line in block.splitlines() if b":" not in line and not re.fullmatch(rb"=\S{4}\s*", line))
        for block in _ARMOR.findall(data)
    ]
    return b"".join(map(base64.b64decode, blocks)) if blocks else data


def _packets(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield the tag, the whole packet and its body."""
    while data:
        first, second, third = data[:3].ljust(3, b"\0")
        if first & 0xC0 == 0x80 and first & 3 != 3:
            tag, start = first >> 2 & 15, 1 + 2 ** (first & 3)
            length = int.from_bytes(data[1:start], "big")
        elif first & 0xC0 != 0xC0 or 224 <= second < 255:
            raise ValueError("it is not an OpenPGP key")
        elif second < 192:
            tag, start, length = first & 63, 2, second
        elif second < 224:
            tag, start, length = first & 63, 3, (second - 192 << 8) + third + 192
        else:
            tag, start, length = first & 63, 6, int.from_bytes(data[2:6], "big")
        if start + length > len(data):
            raise ValueError("it is cut off")
        yield tag, data[: start + length], data[start : start + length]
        data = data[start + length :]
