"""A verdict in Prometheus's text format, for node_exporter's textfile collector."""

from __future__ import annotations

from collections import Counter

from ..checks.verdict import Verdict
from ..common import printable
from ..facts import Facts
from ..state.readings import current_counts

Samples = list[tuple[dict[str, str], float]]


def metrics_text(verdict: Verdict, facts: Facts, now: float) -> str:
    rails = verdict["summary"]["rails"]
    errors = current_counts(facts)
    health = facts["gpu_query"]["gpus"] if "gpu_query" in facts else {}
    counts = Counter((item["id"], item["severity"]) for item in verdict["findings"])
    metrics: dict[tuple[str, str], Samples] = {
        ("healthy", "Whether the last check found no error."): [({}, int(verdict["passed"]))],
        ("check_timestamp_seconds", "When the last check ran."): [({}, int(now))],
        ("findings", "The last check's findings."): [
            ({"id": name, "severity": severity}, count) for (name, severity), count in counts.items()
        ],
        ("unchecked", "The checks that could not run."): [({"check": check}, 1) for check in verdict["unchecked"]],
        ("rail_up", "Whether a rail is active."): [
            ({"rail": rail["name"]}, int(rail["state"] == "ACTIVE")) for rail in rails
        ],
        ("rail_errors_total", "A rail's error counters."): [
            ({"rail": rail["name"], "counter": name}, count)
            for rail in rails
            for name, count in errors[rail["name"]].items()
        ],
        ("pcie_errors_total", "The PCIe errors of each function that has had some."): [
            ({"device": address, "severity": name}, count)
            for address in facts["pci"]
            for name, count in errors.get(address, {}).items()
        ],
        ("gpus", "The GPUs on the PCI bus."): [({}, len(facts["gpus"]))],
        ("gpu_nvlinks_up", "A GPU's active NVLinks."): [
            ({"gpu": address}, gpu["nvlinks_up"]) for address, gpu in health.items()
        ],
        ("gpu_uncorrected_ecc_errors_total", "A GPU's uncorrected ECC errors since its driver was loaded."): [
            ({"gpu": address}, gpu["uncorrected_ecc"])
            for address, gpu in health.items()
            if gpu["uncorrected_ecc"] is not None
        ],
    }
    lines = []
    for (name, meaning), samples in metrics.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        lines += [f"# HELP gpufabric_{name} {meaning}", f"# TYPE gpufabric_{name} {kind}"]
        lines += [f"gpufabric_{name}{_labels(labels)} {value}" for labels, value in samples]
    return "\n".join(lines) + "\n"


def _labels(labels: dict[str, str]) -> str:
    escaped = {key: printable(value).replace("\\", "\\\\").replace('"', '\\"') for key, value in labels.items()}
    return "{" + ",".join(f'{key}="{value}"' for key, value in escaped.items()) + "}" if labels else ""
