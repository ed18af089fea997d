"""Plans and verdicts for a terminal."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from ..common import Data, printable

_WIDTH = 116


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def findings_text(findings: list[Data]) -> str:
    lines = []
    for item in findings:
        lines.append(printable(f"{item['severity'].upper()} {item['id']} ({item['subject']})"))
        for paragraph in [*item["message"].splitlines(), f"Remedy: {item['remedy']}"]:
            lines += textwrap.wrap(
                printable(paragraph),
                _WIDTH,
                initial_indent="    ",
                subsequent_indent="    ",
                break_on_hyphens=False,
                break_long_words=False,
            )
    return "\n".join(lines)


def ports_text(plan: Data) -> str:
    rows = (
        [
            port["name"],
            port["pci"],
            port["kind"],
            port["state"],
            port["distance"],
            port["gid_index"],
            "rail" if port["chosen"] else port["reason"],
        ]
        for port in plan["ports"]
    )
    return table(["PORT", "PCI", "KIND", "STATE", "TO GPU", "GID", "CHOICE"], rows) if plan["ports"] else ""


def matrix_text(plan: Data) -> str:
    """Ports down and GPUs across, as a host has more ports than GPUs."""
    gpus = plan["gpus"]
    if not (gpus and plan["ports"]):
        return ""
    rows = [
        [port["name"], port["numa_node"], *(gpu["distances"][port["name"]] for gpu in gpus)] for port in plan["ports"]
    ]
    header = ["DISTANCE", "NUMA", *(f"GPU{number}" for number in range(len(gpus)))]
    places = [
        ["(GPU's PCI)", "", *(gpu["pci"].removeprefix("0000:") for gpu in gpus)],
        ["(GPU's NUMA)", "", *(gpu["numa_node"] for gpu in gpus)],
    ]
    return table(header, [*places, *rows])


def plan_text(plan: Data, conf: str | None) -> str:
    shown_conf = "\n".join(map(printable, conf.splitlines())) if conf else ""
    return paragraphs(ports_text(plan), matrix_text(plan), findings_text(plan["findings"]), shown_conf)


def rails_text(summary: Data) -> str:
    keys = ("name", "kind", "state", "physical_state", "rate", "mtu", "gid_index")
    rows = ([rail[key] for key in keys] for rail in summary["rails"])
    return table(["RAIL", "KIND", "STATE", "LINK", "Gb/s", "MTU", "GID"], rows) if summary["rails"] else ""


def fleet_text(reports: list[Data]) -> str:
    def row(report: Data) -> list[object]:
        summary, severities = report["summary"] or {}, Counter(item["severity"] for item in report["findings"])
        rails = summary.get("rails", [])
        up = f"{sum(rail['state'] == 'ACTIVE' for rail in rails)}/{len(rails)}" if summary else None
        stack = [summary.get(key) for key in ("gpudirect", "driver", "ofed")]
        return [report["host"], report["status"].upper(), up, *stack, severities["error"], severities["warning"]]

    return table(
        ["HOST", "VERDICT", "RAILS UP", "GPUDIRECT", "DRIVER", "OFED", "ERRORS", "WARNINGS"], map(row, reports)
    )


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else printable(str(value))
