"""Stand-ins for names and addresses, which keep what a plan reads from them: equality, prefixes and kind."""

from __future__ import annotations

import hmac
import ipaddress
import re
import string

from ..common import Address

_LINK_LOCAL_V4 = f"{169:08b}{254:08b}"
# The letters of the names that drivers, udev and the manual give to devices and interfaces.
_USUAL_WORDS = """
    mlx bond an ib bnxt re irdma efa ionic rxe siw hfi rdma rdmap rocep roceP roces roceo iwp ibp ibP ibs ibo eth eno
    enp enP ens em np npf pf vf sf s f d v r lo br docker virbr vlan vrf fabric rail
"""
_USUAL_STARTS = {word[:length] for word in _USUAL_WORDS.split() for length in range(1, len(word) + 1)}
_MOST_SEPARATORS = 2


class Pseudonyms:
    """One key gives one mapping, so hosts that are masked together still share their subnets and switches."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def token(self, kind: str, text: str) -> str:
        return f"{kind}-{self._digest(text)[:8]}"

    def name(self, name: str) -> str:
        """Mask the name of a device or an interface. Its usual part stays, and names that share a start still do."""
        usual = next((end for end in range(len(name)) if not _starts_a_usual_name(name[: end + 1])), len(name))
        return name[:usual] + "".join(self._character(name[:at], name[at]) for at in range(usual, len(name)))

    def hardware_address(self, address: str) -> str:
        """Mask a MAC address or a GUID."""
        digits = iter(self._digest(address.replace(":", "").lower()) * 2)
        return "".join(character if character == ":" else next(digits) for character in address[:128])

    def gid(self, gid: str) -> str:
        return self._address(ipaddress.IPv6Address(gid)).packed.hex(":", 2)

    def interface_address(self, text: str) -> str:
        """Mask an address, with or without its prefix length."""
        address, slash, length = text.partition("/")
        return f"{self._address(ipaddress.ip_address(address))}{slash}{int(length) if slash else ''}"

    def network(self, text: str) -> str:
        return str(ipaddress.ip_network(self.interface_address(text), strict=False))

    def _character(self, before: str, character: str) -> str:
        if not character.isalnum():
            return character if character in "_.-" else "?"
        alphabet = string.digits if character in string.digits else string.ascii_uppercase
        shift = int(self._digest(before)[:8], 16)
        return alphabet[(ord(character) + shift) % len(alphabet)]

    def _address(self, address: Address) -> Address:
        """Mask an address. Addresses that share a prefix still do, and each keeps its kind."""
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
        return hmac.new(self._key, text.encode(errors="replace"), "sha256").hexdigest()


def _starts_a_usual_name(start: str) -> bool:
    """Return whether text has only known words and short numbers, with too few separators to spell an address."""
    return (
        bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]*", start))
        and all(word in _USUAL_STARTS for word in re.findall(r"[A-Za-z]+", start))
        and not re.search(r"[0-9]{5}", start)
        and len(re.findall(r"[_.-]", start)) <= _MOST_SEPARATORS
    )


def _tells_the_kind(address: Address, prefix: str) -> bool:
    """Return whether the bit after this prefix must stay, for the address to remain private, link-local and so on."""
    if address.version == 6:
        return len(prefix) < (64 if address.is_link_local else 16)
    return len(prefix) < 8 or (len(prefix) < 16 and _LINK_LOCAL_V4.startswith(prefix))
