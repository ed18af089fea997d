"""Pings at full MTU: to each rail's gateway, to its peers on the next host, and once across planes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.findings import Finding, finding
from ....module_utils._gpufabric.processes import Invocation, ProcessResult
from .ends import End, address, ends, is_usable, others, peers, suspects
from .model import Hosts, Rail, Test


def tests(hosts: Hosts) -> list[Test]:
    names = list(hosts)
    # In a ring each host meets two others, which tells the bad end from the good. Two hosts meet once.
    next_host = dict(zip(names, names[1:]))
    if len(names) > 2:
        next_host[names[-1]] = names[0]
    planned: list[Test] = []
    for name, host in hosts.items():
        for rail in filter(_can_ping, host["rails"]):
            source = [name, rail["name"]]
            if rail["gateway"]:
                planned.append({"kind": "gateway", "from": source, "to": [name, "gateway"], "target": rail["gateway"]})
            if name in next_host:
                for kind, other in _targets(rail, host["rails"], hosts[next_host[name]]["rails"]):
                    to = [next_host[name], other["name"]]
                    planned.append({"kind": kind, "from": source, "to": to, "target": address(other)})
    return planned


def _targets(rail: Rail, own: list[Rail], theirs: list[Rail]) -> list[tuple[str, Rail]]:
    """Return each peer, and one rail of another plane."""
    near = peers(rail, own, theirs)
    far = [other for other in theirs if None not in (rail["plane"], other["plane"]) and other not in near]
    # With neither a gateway nor a VRF between them, Linux answers for any of its addresses on any port.
    far = [other for other in far if rail["gateway"] or other["in_vrf"]]
    targets = [("peer", other) for other in near] + [("across", other) for other in far[:1]]
    return [(kind, other) for kind, other in targets if _can_ping(other)]


def invocations(test: Test, rails: dict[End, Rail]) -> dict[str, Invocation]:
    rail = rails[End(*test["from"])]
    source = [] if rail["in_vrf"] else ["-I", address(rail)]  # policy routing goes by the address
    ping = ["ping", "-n", "-q", "-c", "1", "-i", "0.5", "-w", "4", "-I", str(rail["netdev"]), *source]
    payload = (rail["mtu"] or 1280) - (48 if ":" in test["target"] else 28)
    full, small = [*ping, "-M", "do", "-s", str(payload), test["target"]], [*ping, test["target"]]
    return {test["from"][0]: {"argv": full, "otherwise": small}}


def outcome(test: Test, results: dict[str, ProcessResult], rails: dict[End, Rail]) -> Test:
    (result,) = results.values()
    arrives = result["rc"] == 0 or result.get("otherwise_rc") == 0
    # A receiver may take a frame over its own MTU and answer in fragments, which RDMA cannot do.
    unequal = len({rails[end]["mtu"] for end in ends(test) if end in rails}) > 1
    if not arrives:
        return {**test, "result": "lost", "passed": False}
    if result["rc"] or unequal:
        return {**test, "result": "mtu", "passed": False}
    return {**test, "result": "ok", "passed": True}


def findings(done: list[Test], rails: dict[End, Rail]) -> Iterator[tuple[str, Finding]]:
    own = {End(*test["from"]): test for test in done if test["kind"] == "gateway" and not test["passed"]}
    for end, test in own.items():
        yield end.host, _fault(end, [test], f"its gateway {test['target']}", rails)
    counts = Counter(rail["mtu"] or 0 for rail in rails.values())
    usual = max(counts, key=lambda mtu: (counts[mtu], mtu))
    odd = [end for end, rail in rails.items() if rail["mtu"] != usual]
    blamed = suspects((test for test in done if test["kind"] == "peer"), [*own, *odd])
    for end, failed in blamed.items():
        partners = others(end, failed)
        doubt = " (either end may be at fault)" if all(partner in blamed for partner in partners) else ""
        if end not in own:
            yield end.host, _fault(end, failed, listed(partners[:4]) + doubt, rails)
    for test in done:
        if test["kind"] == "across" and test["result"] != "lost":
            source, target = ends(test)
            message = f"It reaches {target}, which is on another plane."
            yield source.host, finding("planes_joined", source.rail, message, "Check the cabling and each `plane`.")


def _can_ping(rail: Rail) -> bool:
    return is_usable(rail) and bool(rail["cidr"])


def _fault(end: End, failed: list[Test], whom: str, rails: dict[End, Rail]) -> Finding:
    if all(test["result"] == "mtu" for test in failed):
        message = f"Its MTU is {rails[end]['mtu']}, and only smaller packets pass whole between it and {whom}."
        return finding("mtu_mismatch", end.rail, message, "Give both ends, and the switches between, the same MTU.")
    remedy = "Check its cable, address and switch port."
    return finding("rail_unreachable", end.rail, f"No ping passes between it and {whom}.", remedy)
