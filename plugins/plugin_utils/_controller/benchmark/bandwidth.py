"""`ib_write_bw` on every rail between paired hosts, and again with other partners where it fails."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.findings import VERIFY, Finding, finding
from ....module_utils._gpufabric.hardware import ETHERNET
from ....module_utils._gpufabric.processes import Invocation, ProcessResult
from ....module_utils._gpufabric.settings.variables import Settings
from ..parsers import perftest
from .ends import End, both_ways, counterpart, ends, is_usable, others, suspects
from .model import FEWEST_FOR_A_MEDIAN, Endpoints, Hosts, Rail, Test

_USUAL_SHARE = 0.95  # Azure asks 380 of 400 Gb/s, and AMD 390
_LARGEST_MTU, _ROCE_OVERHEAD = 4096, 82  # bytes of payload, and of headers and gaps, in one packet
_MARGIN = 1  # seconds at each end of a transfer that are not measured
_CANDIDATES = 16  # looking further for a good partner would be slow where every rail fails


def next_tests(hosts: Hosts, done: list[Test]) -> list[Test]:
    """Return one round, in which no rail has two tests.

    Empty once each rail has passed, or failed with two partners.
    """
    passed: set[End] = set()
    failed_with: dict[End, set[str]] = {}
    for test in done:
        for end, other in both_ways(test):
            if test["passed"]:
                passed.add(end)
            else:
                failed_with.setdefault(end, set()).add(other.host)
    taken: set[End] = set()
    planned: list[Test] = []
    names = list(hosts)
    for position, (name, host) in enumerate(hosts.items()):
        for rail in filter(is_usable, host["rails"]):
            end = End(name, rail["name"])
            tried = failed_with.get(end, set())
            if end in taken or end in passed or len(tried) > 1:
                continue
            free = (partner for partner in _partners(hosts, names, position, rail, tried) if partner not in taken)
            partner = _best(islice(free, _CANDIDATES), passed) if done else next(free, None)
            if partner:
                taken |= {end, partner}
                planned.append({"kind": "bandwidth", "from": list(end), "to": list(partner)})
    return planned


def _partners(hosts: Hosts, names: list[str], position: int, rail: Rail, tried: set[str]) -> Iterator[End]:
    """Yield the rail's counterpart on each untried host, from the next host on."""
    for step in range(1, len(names)):
        other = names[(position + step) % len(names)]
        peer = counterpart(rail, hosts[names[position]]["rails"], hosts[other]["rails"])
        if other not in tried and peer and is_usable(peer):
            yield End(other, peer["name"])


def _best(candidates: Iterator[End], passed: set[End]) -> End | None:
    """Return the first partner that is known to be good, or else the first."""
    first = None
    for candidate in candidates:
        if candidate in passed:
            return candidate
        first = first or candidate
    return first


def invocations(test: Test, hosts: Hosts, rails: dict[End, Rail], settings: Settings) -> dict[str, Invocation]:
    client, server = ends(test)
    listener = hosts[server.host]
    shared = ["--port", str(settings.benchmark_port + listener["rails"].index(rails[server]))]
    shared += ["--duration", str(settings.benchmark_seconds + 2 * _MARGIN), "--margin", str(_MARGIN)]
    shared += ["--size", str(settings.benchmark_message_bytes), "--report_gbits", "--CPU-freq"]
    if ":" in listener["address"]:
        shared.append("--ipv6-addr")
    if ":" in (rails[server]["cidr"] or ""):
        shared.append("--ipv6")
    if settings.roce_qos and rails[server]["link_layer"] == ETHERNET:
        shared.append(f"--tclass={settings.roce_tos}")

    def command(end: End) -> list[str]:
        rail = rails[end]
        argv = ["ib_write_bw", "--ib-dev", rail["device"], "--ib-port", str(rail["number"])]
        if rail["gid_index"] is not None:
            argv += ["--gid-index", str(rail["gid_index"])]
        argv += shared
        if not test["on_gpu"]:
            return argv
        # perftest takes an AMD GPU only by its number, so that GPU is made the only one.
        selection = ["env", f"ROCR_VISIBLE_DEVICES={rail['rocm_id']}"] if rail["gpu_is_amd"] else []
        return [*selection, *argv, *_gpu_options(hosts[end.host], rail)]

    return {
        server.host: {"argv": command(server)},
        client.host: {"argv": [*command(client), listener["address"]], "again_while": "Couldn't connect to"},
    }


def uses_gpu(test: Test, hosts: Hosts, rails: dict[End, Rail], settings: Settings) -> bool:
    return settings.benchmark_gpu_memory and all(_gpu_options(hosts[end.host], rails[end]) for end in ends(test))


def _gpu_options(host: Endpoints, rail: Rail) -> list[str]:
    """Return nothing if this host's perftest cannot reach the rail's GPU by the path that a job would take."""
    if not rail["gpu"] or (rail["gpu_is_amd"] and not rail["rocm_id"]):
        return []
    if rail["gpu_is_amd"]:
        options = ["--use_rocm=0", *(["--use_rocm_dmabuf"] if host["dmabuf"] else [])]
    else:
        options = [f"--use_cuda_bus_id={rail['gpu']}"]
        options += ["--use_cuda_dmabuf"] if host["dmabuf"] or rail["data_direct"] else []
        options += ["--use_data_direct"] if rail["data_direct"] else []
    return options if all(option.partition("=")[0] in host["perftest"] for option in options) else []


def _limit(rail: Rail, on_gpu: bool) -> float:
    """Return what the rail can carry. Line rate is reached only with the largest packets."""
    mtu = rail["rdma_mtu"] or _LARGEST_MTU
    efficiency = mtu / (mtu + _ROCE_OVERHEAD) * (_LARGEST_MTU + _ROCE_OVERHEAD) / _LARGEST_MTU
    rate = (rail["rate"] or 0) * efficiency
    return min(rate, rail["gpu_share"] or rate) if on_gpu else rate


def against_the_median(transfers: list[Test], settings: Settings) -> list[Test]:
    """Return the transfers, and fail those that are far below others with the same hardware."""
    # Each rail counts once, so that the further tests of a slow rail do not pull the median down.
    best: dict[tuple[float, bool], dict[End, float]] = defaultdict(dict)
    for test in transfers:
        results = best[test["limit"], test["on_gpu"]]
        for end in ends(test) if test["gbps"] else ():
            results[end] = max(results.get(end, 0), test["gbps"] or 0)
    floors = {
        kind: settings.benchmark_min_median_share * statistics.median(results.values())
        for kind, results in best.items()
        if len(results) >= 2 * FEWEST_FOR_A_MEDIAN
    }
    judged: list[Test] = []
    for test in transfers:
        least = max(test["least"], floors.get((test["limit"], test["on_gpu"]), 0))
        judged.append({**test, "least": least, "passed": test["passed"] and (test["gbps"] or 0) >= least})
    return judged


def rail_share(settings: Settings) -> float:
    return _USUAL_SHARE if settings.benchmark_min_share is None else settings.benchmark_min_share


def outcome(test: Test, results: dict[str, ProcessResult], rails: dict[End, Rail], settings: Settings) -> Test:
    limit = min(_limit(rails[end], test["on_gpu"]) for end in ends(test))
    test, least = {**test, "limit": limit}, rail_share(settings) * limit
    result = results[test["from"][0]]
    try:
        row = perftest.parse(result["output"])["results"][-1]
    except InputError:
        said = perftest.errors(result["output"])
        return {**test, "gbps": None, "least": least, "passed": False, "error": said[:300] or "no output"}
    # perftest prints 0 when it cannot time the CPU's clock, as on a crowded VM. Its count of messages still holds.
    gbps = row["average_gbps"] or row["iterations"] * row["bytes"] * 8e-9 / settings.benchmark_seconds
    return {**test, "gbps": gbps, "least": least, "passed": gbps > 0 and gbps >= least}


def findings(done: list[Test], known: list[End]) -> Iterator[tuple[str, Finding]]:
    blamed = suspects(done, known)
    for end, failed in blamed.items():
        partners, last = others(end, failed), failed[-1]
        doubt = "; either end may be at fault" if all(partner in blamed for partner in partners) else ""
        what = (
            f"nothing ({last['error']})"
            if last["gbps"] is None
            else f"{last['gbps']:g} Gb/s, under {last['least']:.4g}"
        )
        remedy = f"Run {VERIFY} for its PCIe link and ACS, then check its cable and switch port."
        yield end.host, finding("bandwidth_low", end.rail, f"With {listed(partners)} it moved {what}{doubt}.", remedy)
