"""`ib_write_bw` on every rail between paired hosts, and again with other partners where it fails."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import Data, InputError, listed
from ..fabric.ports import ETHERNET
from ..findings import Finding, finding
from ..parsers import perftest
from ..settings import Settings
from .ends import End, counterpart, ends, is_usable, others, suspects

_MARGIN = 1  # seconds at each end of a transfer that are not measured


def next_tests(hosts: Data, done: list[Data]) -> list[Data]:
    """One round, in which no rail has two tests. Empty once each rail has passed, or failed with two partners."""
    failed_with: dict[End, set[str]] = {}
    for test in (test for test in done if not test["passed"]):
        for end, other in (ends(test), ends(test)[::-1]):
            failed_with.setdefault(end, set()).add(other.host)
    passed = {end for test in done if test["passed"] for end in ends(test)}
    taken: set[End] = set()
    planned = []
    names = list(hosts)
    for position, name in enumerate(names):
        own = hosts[name]["rails"]
        for rail in filter(is_usable, own):
            end = End(name, rail["name"])
            tried = failed_with.get(end, set())
            if end in taken or end in passed or len(tried) > 1:
                continue
            candidates = (
                End(other, peer["name"])
                for other in names[position + 1 :] + names[:position]
                if other not in tried and (peer := counterpart(rail, own, hosts[other]["rails"])) and is_usable(peer)
            )
            partner = _best(candidates, taken, passed if done else None)
            if partner:
                taken |= {end, partner}
                planned.append({"kind": "bandwidth", "from": list(end), "to": list(partner)})
    return planned


def _best(candidates: Iterator[End], taken: set[End], passed: set[End] | None) -> End | None:
    """The first that is free, but one that is known to be good before any other."""
    fallback = None
    for candidate in (candidate for candidate in candidates if candidate not in taken):
        if passed is None or candidate in passed:
            return candidate
        fallback = fallback or candidate
    return fallback


def jobs(test: Data, hosts: Data, rails: dict[End, Data], settings: Settings) -> dict[str, Data]:
    client, server = ends(test)
    listener = hosts[server.host]
    shared = [
        *("--port", str(settings.benchmark_port + listener["rails"].index(rails[server]))),
        *("--duration", str(settings.benchmark_seconds + 2 * _MARGIN), "--margin", str(_MARGIN)),
        *("--size", str(settings.benchmark_message_bytes)),
        *("--report_gbits", "--CPU-freq"),
        *(["--ipv6-addr"] if ":" in listener["address"] else []),
        *(["--ipv6"] if ":" in (rails[server]["cidr"] or "") else []),
        *([f"--tclass={settings.roce_tos}"] if settings.roce_qos and rails[server]["link_layer"] == ETHERNET else []),
    ]

    def argv(end: End) -> list[str]:
        rail, host = rails[end], hosts[end.host]
        gid = [] if rail["gid_index"] is None else ["--gid-index", str(rail["gid_index"])]
        memory = [f"--use_cuda_bus_id={rail['gpu']}", *(["--use_cuda_dmabuf"] if host["dmabuf"] else [])]
        on_gpu = memory if uses_gpu(test, hosts, rails, settings) else []
        return ["ib_write_bw", "--ib-dev", rail["device"], "--ib-port", str(rail["number"]), *gid, *shared, *on_gpu]

    return {
        server.host: {"argv": argv(server)},
        client.host: {"argv": [*argv(client), listener["address"]], "again_while": "Couldn't connect to"},
    }


def uses_gpu(test: Data, hosts: Data, rails: dict[End, Data], settings: Settings) -> bool:
    return settings.benchmark_gpu_memory and all(
        rails[end]["gpu"]
        and ("--use_cuda_dmabuf" if hosts[end.host]["dmabuf"] else "--use_cuda_bus_id") in hosts[end.host]["perftest"]
        for end in ends(test)
    )


def outcome(test: Data, results: dict[str, Data], rails: dict[End, Data], settings: Settings) -> Data:
    least = settings.benchmark_min_share * min(rails[end]["rate"] or 0 for end in ends(test))
    result = results[test["from"][0]]
    try:
        row = perftest.parse(result["output"])["results"][-1]
    except InputError:
        said = " ".join(line.strip() for line in result["output"].strip("-\n ").splitlines()[-2:])
        return {"gbps": None, "least": least, "passed": False, "error": said[:300] or "no output"}
    # perftest prints 0 when it cannot time the CPU's clock, as on a crowded VM. Its count of messages still holds.
    gbps = row["average_gbps"] or row["iterations"] * row["bytes"] * 8e-9 / settings.benchmark_seconds
    return {"gbps": gbps, "least": least, "passed": gbps > 0 and gbps >= least}


def findings(done: list[Data], known: list[End]) -> Iterator[tuple[str, Finding]]:
    blamed = suspects(done, known)
    for end, failed in blamed.items():
        partners, last = others(end, failed), failed[-1]
        doubt = "; either end may be at fault" if all(partner in blamed for partner in partners) else ""
        what = (
            f"nothing ({last['error']})" if last["gbps"] is None else f"{last['gbps']:g} Gb/s, under {last['least']:g}"
        )
        remedy = "Run verify for its PCIe link and ACS, then check its cable and switch port."
        yield end.host, finding("bandwidth_low", end.rail, f"With {listed(partners)} it moved {what}{doubt}.", remedy)
