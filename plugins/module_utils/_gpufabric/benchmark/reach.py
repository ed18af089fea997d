"""Pings at full MTU: to each rail's gateway, to its peers on the next host, and once across planes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..common import Data, listed
from ..findings import Finding, finding
from .ends import End, address, ends, is_usable, others, peers, suspects


def tests(hosts: Data) -> list[Data]:
    names = list(hosts)
    # In a ring each host meets two others, which tells the bad end from the good.
    ring = dict(zip(names, names[1:] + names[:1] if len(names) > 2 else names[1:]))
    planned = []
    for name, host in hosts.items():
        theirs = hosts[ring[name]]["rails"] if name in ring else []
        for rail in filter(_can_ping, host["rails"]):
            near = peers(rail, host["rails"], theirs)
            far = [other for other in theirs if None not in (rail["plane"], other["plane"]) and other not in near]
            # With neither a gateway nor a VRF between them, Linux answers for any of its addresses on any port.
            far = [other for other in far if rail["gateway"] or other["in_vrf"]]
            targets = [("gateway", [name, "gateway"], rail["gateway"])] if rail["gateway"] else []
            for kind, found in (("peer", near), ("across", far[:1])):
                targets += [(kind, [ring[name], other["name"]], address(other)) for other in filter(_can_ping, found)]
            planned += [
                {"kind": kind, "from": [name, rail["name"]], "to": to, "target": at} for kind, to, at in targets
            ]
    return planned


def jobs(test: Data, rails: dict[End, Data]) -> dict[str, Data]:
    rail = rails[End(*test["from"])]
    source = [] if rail["in_vrf"] else ["-I", address(rail)]  # policy routing goes by the address
    ping = ["ping", "-n", "-q", "-c", "1", "-i", "0.5", "-w", "4", "-I", rail["netdev"], *source]
    payload = (rail["mtu"] or 1280) - (48 if ":" in test["target"] else 28)
    full, small = [*ping, "-M", "do", "-s", str(payload), test["target"]], [*ping, test["target"]]
    return {test["from"][0]: {"argv": full, "otherwise": small}}


def outcome(test: Data, results: dict[str, Data], rails: dict[End, Data]) -> Data:
    (result,) = results.values()
    arrives = result["rc"] == 0 or result.get("otherwise_rc") == 0
    # A receiver may take a frame over its own MTU and answer in fragments, which RDMA cannot do.
    unequal = len({rails[end]["mtu"] for end in ends(test) if end in rails}) > 1
    verdict = "lost" if not arrives else "mtu" if result["rc"] or unequal else "ok"
    return {"result": verdict, "passed": verdict == "ok"}


def findings(done: list[Data], rails: dict[End, Data]) -> Iterator[tuple[str, Finding]]:
    own = {End(*test["from"]): test for test in done if test["kind"] == "gateway" and not test["passed"]}
    for end, test in own.items():
        yield end.host, _fault(end, [test], f"its gateway {test['target']}", rails)
    usual = max(Counter(rail["mtu"] or 0 for rail in rails.values()).items(), key=lambda item: item[::-1])[0]
    odd = [end for end, rail in rails.items() if rail["mtu"] != usual]
    blamed = suspects((test for test in done if test["kind"] == "peer"), [*own, *odd])
    for end, failed in blamed.items():
        partners = others(end, failed)
        doubt = " (either end may be at fault)" if all(partner in blamed for partner in partners) else ""
        if end not in own:
            yield end.host, _fault(end, failed, listed(partners[:4]) + doubt, rails)
    for test in (test for test in done if test["kind"] == "across" and test["result"] != "lost"):
        message = f"It reaches {End(*test['to'])}, which is on another plane."
        yield test["from"][0], finding("planes_joined", test["from"][1], message, "Check the cabling and each `plane`.")


def _can_ping(rail: Data) -> bool:
    return is_usable(rail) and bool(rail["cidr"])


def _fault(end: End, failed: list[Data], whom: str, rails: dict[End, Data]) -> Finding:
    if all(test["result"] == "mtu" for test in failed):
        message = f"Its MTU is {rails[end]['mtu']}, and only smaller packets pass whole between it and {whom}."
        return finding("mtu_mismatch", end.rail, message, "Give both ends, and the switches between, the same MTU.")
    remedy = "Check its cable, address and switch port."
    return finding("rail_unreachable", end.rail, f"No ping passes between it and {whom}.", remedy)
