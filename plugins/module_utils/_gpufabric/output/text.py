"""Plans and verdicts for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence

from ..checks.summary import Summary
from ..checks.tickets import with_ports
from ..checks.verdict import Verdict
from ..common import listed, printable, truncated_list
from ..findings import FindingData, PortDetails, by_cause, subjects_in
from .plan import PlanDescription

_WIDTH = 116
_BRIEF_SUBJECTS = 3
_MAC_LENGTH = len("00:00:00:00:00:00")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def findings_text(findings: list[FindingData]) -> str:
    lines = []
    for item in by_cause(findings):
        lines.append(printable(f"{item['severity'].upper()} {item['id']} ({item['subject']})"))
        lines += indented(item["message"], *map(port_text, item.get("ports", [])), f"Remedy: {item['remedy']}")
    return "\n".join(lines)


def port_text(port: PortDetails) -> str:
    address = port["hardware_address"]
    known = {
        "PCI": port["pci"],
        "slot": port["slot"],
        "MAC" if len(address or "") == _MAC_LENGTH else "GUID": address,
        "serial": port["serial"],
        "on": port["switch_port"],
    }
    return f"{port['name']}: {listed(f'{label} {value}' for label, value in known.items() if value) or 'no details'}"


def indented(*texts: str, indent: int = 4) -> list[str]:
    """Return the lines of each text, wrapped."""
    margin = " " * indent
    wrapper = textwrap.TextWrapper(_WIDTH, margin, margin, break_on_hyphens=False, break_long_words=False)
    return [line for text in texts for paragraph in text.splitlines() for line in wrapper.wrap(printable(paragraph))]


def causes_text(findings: list[FindingData]) -> str:
    """Return one short line: each id once, with its first few subjects."""
    subjects: dict[str, list[str]] = {}
    for item in by_cause(findings):
        own = subjects.setdefault(item["id"], [])
        own += [name for name in subjects_in(item["subject"]) if name != "host" and name not in own]
    causes = (f"{name} ({truncated_list(own, _BRIEF_SUBJECTS)})" if own else name for name, own in subjects.items())
    return printable(listed(causes))


def ports_text(plan: PlanDescription) -> str:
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


def matrix_text(plan: PlanDescription) -> str:
    """Return the table of distances, with a row for each port and a column for each GPU."""
    gpus = plan["gpus"]
    if not (gpus and plan["ports"]):
        return ""
    rows = [
        [port["name"], port["numa_node"], *(gpu["distances"][port["name"]] for gpu in gpus)] for port in plan["ports"]
    ]
    header = ["DISTANCE", "NUMA", *(f"GPU{number}" for number in range(len(gpus)))]
    places: list[Sequence[object]] = [
        ["(GPU's PCI)", "", *(gpu["pci"].removeprefix("0000:") for gpu in gpus)],
        ["(GPU's NUMA)", "", *(gpu["numa_node"] for gpu in gpus)],
    ]
    return table(header, [*places, *rows])


def plan_text(plan: PlanDescription, conf: str | None) -> str:
    shown_conf = "\n".join(map(printable, conf.splitlines())) if conf else ""
    return paragraphs(ports_text(plan), matrix_text(plan), findings_text(plan["findings"]), shown_conf)


def rails_text(summary: Summary) -> str:
    header = ["RAIL", "KIND", "STATE", "LINK", "Gb/s", "MTU", "GID"]
    was_tested = any(rail["proven"] for rail in summary["rails"])
    rows = [
        [
            rail["name"],
            rail["kind"],
            rail["state"],
            rail["physical_state"],
            rail["rate"],
            rail["mtu"],
            rail["gid_index"],
            *([rail["proven"]] if was_tested else []),
        ]
        for rail in summary["rails"]
    ]
    return table([*header, "PROVEN"] if was_tested else header, rows) if rows else ""


def unchecked_text(unchecked: list[str]) -> str:
    return f"Not checked: {listed(unchecked)}." if unchecked else ""


def verdict_text(verdict: Verdict) -> str:
    findings = with_ports(verdict["findings"], "", verdict["summary"]["rails"], {})
    return paragraphs(rails_text(verdict["summary"]), findings_text(findings), unchecked_text(verdict["unchecked"]))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:g}" if isinstance(value, float) else printable(str(value))
