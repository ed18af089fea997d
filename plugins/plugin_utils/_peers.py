"""The versions that the inventory's hosts run, from this run's facts or else from their last reports."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Mapping

from ..module_utils._gpufabric.common import InputError
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.state.stack import Versions, versions
from ._action import Action, plain
from ._controller.reports.stored import read_report
from ._controller.work.host import PeerVersions


def peers_of(action: Action) -> list[PeerVersions]:
    """Return the other hosts' versions: those that the playbook has counted, or else those of the last reports."""
    known: list[PeerVersions] | None = plain(action.variables.get("_rdma_peers", {})).get("peers")
    return count_versions(action, {}) if known is None else known


def count_versions(action: Action, facts: Mapping[str, Facts]) -> list[PeerVersions]:
    counts: Counter[tuple[tuple[str, ...], Versions]] = Counter()
    output = action.output()
    for host in action.variables["groups"]["all"]:
        if host in facts:
            counts[tuple(sorted({gpu["model"] for gpu in facts[host]["gpus"]})), versions(facts[host])] += 1
        elif found := output.read(f"{output.folder_of(host)}/report.json"):
            with contextlib.suppress(InputError):  # the next report names a damaged one
                if summary := read_report(host, *found)["summary"]:
                    reported = Versions(summary["doca"], summary["driver"], summary["nvlsm"])
                    counts[tuple(sorted(set(summary["gpus"]))), reported] += 1
    return [
        {"gpus": list(gpus), "doca": doca, "driver": driver, "nvlsm": nvlsm, "hosts": hosts}
        for (gpus, (doca, driver, nvlsm)), hosts in counts.items()
    ]
