"""A verdict in Prometheus's text format, for node_exporter's textfile collector."""

from __future__ import annotations

from collections import Counter

from ..checks.verdict import Verdict
from ..common import printable

Samples = list[tuple[dict[str, str], float]]


def metrics_text(verdict: Verdict, now: float) -> str:
    rails = verdict["summary"]["rails"]
    counts = Counter((item["id"], item["severity"]) for item in verdict["findings"])
    gauges: dict[tuple[str, str], Samples] = {
        ("healthy", "Whether the last check found no error."): [({}, int(verdict["passed"]))],
        ("check_timestamp_seconds", "When the last check ran."): [({}, int(now))],
        ("findings", "The last check's findings."): [
            ({"id": name, "severity": severity}, count) for (name, severity), count in counts.items()
        ],
        ("rail_up", "Whether a rail is active."): [
            ({"rail": rail["name"]}, int(rail["state"] == "ACTIVE")) for rail in rails
        ],
    }
    lines = []
    for (name, meaning), samples in gauges.items():
        lines += [f"# HELP gpufabric_{name} {meaning}", f"# TYPE gpufabric_{name} gauge"]
        lines += [f"gpufabric_{name}{_labels(labels)} {value}" for labels, value in samples]
    return "\n".join(lines) + "\n"


def _labels(labels: dict[str, str]) -> str:
    escaped = {key: printable(value).replace("\\", "\\\\").replace('"', '\\"') for key, value in labels.items()}
    return "{" + ",".join(f'{key}="{value}"' for key, value in escaped.items()) + "}" if labels else ""
