"""What an Onyx switch shows, against its plan."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....module_utils._gpufabric.common import Data, InputError
from ....module_utils._gpufabric.findings import Finding, finding
from ..parsers.pasted import Pasted

# Neighbour, version, AS, received, sent, table version, InQ, OutQ, uptime, state and prefixes.
_PEER = re.compile(r"^(\d+\.\d+\.\d+\.\d+)\s+\d+\s+(\d{1,10})(?:\s+\S+){6}[ \t]+(\S+)", re.MULTILINE)
_MAPPING = re.compile(r"^(\d+)[ \t]+(\d{1,10})[ \t]+([A-Za-z]+)", re.MULTILINE)
_ONCE_A_RUN = re.compile(r"\d+\.\d+\.\d+\.\d+\s(?=\s*\d)|\d+\s(?=\s*\d+\s+[A-Za-z])")  # a peer, or a VLAN
_REPASTE = "Paste the switch's configuration again."


def checked_plan(plan: object) -> Data:
    if not isinstance(plan, dict) or not {"name", "links", "vnis", "mlag"} <= plan.keys():
        raise InputError("The argument must be one switch's plan, such as switch_fabric_plan.switches.leaf1.")
    return plan


def judge_summary(given: object, plan: Data) -> Iterator[Finding]:
    text = _text("show ip bgp evpn summary", given)
    peers = {address: (int(asn), state) for address, asn, state in _PEER.findall(text)}
    if not peers and not re.search("Neighbor|BGP router", text):
        raise InputError("The text is not from `show ip bgp evpn summary`.")
    for link in plan["links"]:
        asn, state = peers.pop(link["peer_address"], (link["peer_asn"], "not configured"))
        whom = f"{link['peer']} at {link['peer_address']}"
        if asn != link["peer_asn"]:
            yield _mismatch(plan, f"The peer {whom} has AS {asn}, not {link['peer_asn']}.")
        elif not re.fullmatch(r"ESTABLISHED/\d+", state):
            remedy = f"Check the cable on port {link['port']}, and the configuration of both ends."
            yield finding("bgp_peer_down", plan["name"], f"The peer {whom} is {state}.", remedy)
    yield from (_mismatch(plan, f"The peer {address} is not in the plan.") for address in peers)


def judge_nve(given: object, plan: Data) -> Iterator[Finding]:
    """Compare the output of `show interface nve 1`, its `detail`, or both, with the plan."""
    text = _text("show interface nve 1", given)
    pairs = (line.partition(":") for line in text.splitlines())
    fields = {key.strip().lower(): value.strip() for key, colon, value in pairs if colon}
    mappings = {vlan: (int(vni), suppression) for vlan, vni, suppression in _MAPPING.findall(text)}
    has_status, has_detail = "admin state" in fields, bool(mappings or re.search(r"(?im)^vlan\s+vni\b", text))
    if not (has_status or has_detail):
        raise InputError("The text is not from `show interface nve 1` or its `detail`.")
    if has_status:
        yield from _judge_status(fields, plan)
    if has_detail:
        yield from _judge_mappings(mappings, plan)


def _judge_status(fields: dict[str, str], plan: Data) -> Iterator[Finding]:
    tunnel = plan["mlag"]["tunnel"] if plan["mlag"] else "(not configured)"
    for key, wanted in {"Admin state": "up", "Controller mode": "BGP", "Mlag tunnel IP": tunnel}.items():
        shown = fields.get(key.lower(), "missing")
        if shown.strip("()").lower().replace("enabled", "up") != wanted.strip("()").lower():
            yield _mismatch(plan, f"{key} is {shown}, not {wanted}.")


def _judge_mappings(mappings: dict[str, tuple[int, str]], plan: Data) -> Iterator[Finding]:
    for vlan, vni in plan["vnis"].items():
        shown_vni, suppression = mappings.get(str(vlan), (None, ""))
        if shown_vni != vni:
            yield _mismatch(plan, f"VLAN {vlan} is on {f'VNI {shown_vni}' if shown_vni else 'no VNI'}, not {vni}.")
        elif suppression.lower().startswith("disable"):
            yield _mismatch(plan, f"VLAN {vlan} has no neighbour suppression.")


def _mismatch(plan: Data, message: str) -> Finding:
    return finding("switch_mismatch", plan["name"], message, _REPASTE)


def _text(command: str, given: object) -> str:
    """Return the text of one run. A later table would hide an earlier one's faults."""
    pasted, seen = Pasted(command, given), set()
    for line in pasted.lines:
        if row := _ONCE_A_RUN.match(line.text):
            if row[0] in seen:
                pasted.repeated(line, row[0].strip())
            seen.add(row[0])
    return "\n".join(line.text for line in pasted.lines)
