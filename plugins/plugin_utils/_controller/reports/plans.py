"""The plans of a fleet on one screen: hosts with the same plan are shown together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from ....module_utils._gpufabric.common import counted, listed, printable
from ....module_utils._gpufabric.network.table import AddressRow
from ....module_utils._gpufabric.output import text
from ....module_utils._gpufabric.output.plan import PlanDescription
from ..ranges import host_ranges
from .terminal import DETAILED_HOSTS, findings_across

_MOST_VARIANTS = 4


class Outlook(TypedDict):
    kind: str  # its system and hardware
    choices: list[str]  # where the RDMA stack and the driver come from, and why
    install: list[str]
    remove: list[str]
    build: list[str]
    write: list[str]
    delete: list[str]
    renames: list[str]  # the new names of RDMA devices
    unknown: list[str]  # what cannot be known before the change
    has_work: bool
    reboot: list[str]  # why
    may_reboot: bool
    busy: str  # the jobs that its work would harm
    drains: bool


class PlannedHost(NamedTuple):
    outlook: Outlook
    plan: PlanDescription
    conf: str | None
    stops: list[str]  # why `site` would refuse it
    next_kernel: str | None
    addresses: list[AddressRow]


def fleet_plan_text(hosts: dict[str, PlannedHost]) -> str:
    kinds: dict[tuple[str, ...], dict[str, PlannedHost]] = defaultdict(dict)
    for name, host in hosts.items():
        kind_and_work = (host.outlook["kind"], *_work(host))
        kinds[kind_and_work][name] = host
    blocks = []
    for (kind, *work), alike in sorted(kinds.items(), key=lambda entry: -len(entry[1])):
        title = printable(f"== {host_ranges(alike)}: {kind} ==")
        blocks += ["\n".join([title, *work, *_per_host(alike)]), _addresses(alike)]
    details = _details(hosts)
    findings = findings_across({name: host.plan["findings"] for name, host in hosts.items()})
    return text.paragraphs(*blocks, *details, findings)


def plan_counts_text(hosts: dict[str, PlannedHost], unread: int) -> str:
    going = [host.outlook for host in hosts.values() if not host.stops]
    counts = {
        "to change": sum(outlook["has_work"] for outlook in going),
        "to reboot": sum(bool(outlook["reboot"]) and outlook["may_reboot"] for outlook in going),
        "busy": sum(bool(outlook["busy"]) for outlook in going),
        "refused": len(hosts) - len(going) + unread,
    }
    return f"{counted(len(hosts) + unread, 'host')}: {listed(f'{count} {what}' for what, count in counts.items())}."


def _work(host: PlannedHost) -> Iterator[str]:
    outlook = host.outlook
    yield from (_entry("Stack", choice) for choice in outlook["choices"])
    lists = {
        "Install": outlook["install"],
        "Remove": outlook["remove"],
        "Build": outlook["build"],
        "Name": outlook["renames"],
        "Write": outlook["write"],
        "Delete": outlook["delete"],
    }
    for label, names in lists.items():
        if names:
            yield _entry(label, listed(names))
    if not outlook["has_work"]:
        yield _entry("Work", "none")
    if not outlook["reboot"]:
        yield _entry("Reboot", "no")
    else:
        when = "once" if outlook["may_reboot"] else "required, but left to you"
        yield _entry("Reboot", f"{when}, {listed(outlook['reboot'])}")
    if outlook["unknown"]:
        yield _entry("Unknown", f"Only the change itself will show {' and '.join(outlook['unknown'])}.")
    if host.next_kernel:
        yield _entry("Kernel", f"The next boot takes kernel {host.next_kernel}.")


def _per_host(alike: dict[str, PlannedHost]) -> Iterator[str]:
    lists = ((name, f"NCCL_IB_HCA={host.plan['nccl_ib_hca']}") for name, host in alike.items() if host.conf)
    yield from _variants("Rails", lists, len(alike))
    busy = {name: host.outlook for name, host in alike.items() if host.outlook["busy"] and not host.stops}
    for drains, fate in ((False, "would be deferred"), (True, "would be drained, and waited for")):
        if names := [name for name, outlook in busy.items() if outlook["drains"] == drains]:
            yield _entry("Busy", f"{host_ranges(names)} {fate}. On {names[0]}, {busy[names[0]]['busy']}.")
    stops = ((name, f"site would stop: {stop}") for name, host in alike.items() for stop in host.stops)
    yield from _variants("Refused", stops, len(alike))


def _variants(label: str, said: Iterable[tuple[str, str]], count: int) -> Iterator[str]:
    """Yield each text once, with its hosts unless all `count` share it."""
    alike = defaultdict(list)
    for name, what in said:
        alike[what].append(name)
    for what, names in list(alike.items())[:_MOST_VARIANTS]:
        yield _entry(label, what if len(names) == count else f"{host_ranges(names)}: {what}")
    if others := [name for names in list(alike.values())[_MOST_VARIANTS:] for name in names]:
        yield _entry(label, f"{host_ranges(others)}: see each one's plan.json.")


def _addresses(alike: dict[str, PlannedHost]) -> str:
    """Return a table with a row for each rail, and a column for each host or else for the first and the last."""
    columns = {
        name: {row["rail"]: row["address"] for row in host.addresses} for name, host in alike.items() if host.addresses
    }
    names = list(columns) if len(columns) <= DETAILED_HOSTS else [next(iter(columns)), "...", list(columns)[-1]]
    rails = dict.fromkeys(rail for name in names for rail in columns.get(name, ()))
    rows = [[rail, *(columns[name].get(rail) if name in columns else name for name in names)] for rail in rails]
    return f"{text.table(['ADDRESS', *map(printable, names)], rows)}\nAll are in addresses.csv." if rows else ""


def _details(hosts: dict[str, PlannedHost]) -> Iterator[str]:
    """Yield the ports of a few hosts in full, and those of a fleet once for each kind of host."""
    kinds: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, host in hosts.items():
        if body := text.plan_text({**host.plan, "findings": []}, host.conf):
            kinds[host.outlook["kind"]][body].append(name)
    for variants in kinds.values():
        by_count = sorted(variants.items(), key=lambda entry: -len(entry[1]))
        shown = len(by_count) if len(hosts) <= DETAILED_HOSTS else 1
        for body, names in by_count[:shown]:
            yield f"== The ports of {printable(host_ranges(names))} ==\n{body}"
        if others := [name for __, names in by_count[shown:] for name in names]:
            yield printable(f"The ports of {host_ranges(others)} differ in details; see each one's plan.json.")


def _entry(label: str, value: str) -> str:
    width = len("Install  ")
    return label.ljust(width) + "\n".join(text.indented(value, indent=width))[width:]
