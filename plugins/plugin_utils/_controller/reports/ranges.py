"""Host names in ranges, as Slurm and clush write them: gpu[001-062,064]."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from ....module_utils._gpufabric.common import natural_order, truncated_list

# The last number of the first label, or of an address the last of all.
_NUMBERED = re.compile(r"((?:[0-9]+\.){3}|[^.]*?)([0-9]{1,9})([^.0-9]*(?:\..*)?)")
_MOST_RANGES = 6
_MOST_FAMILIES = 4


def host_ranges(hosts: Iterable[str]) -> str:
    """A list that would not fit a line is cut short, with a count of what is left out."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for host in sorted(set(hosts), key=natural_order):
        if match := _NUMBERED.fullmatch(host):
            families[match[1], match[3]].append(match[2])
        else:
            families[host, ""].append("")
    shown = [before + _numbers(numbers) + after for (before, after), numbers in families.items()]
    if len(shown) <= _MOST_FAMILIES:
        return truncated_list(shown, _MOST_FAMILIES)
    others = sum(map(len, list(families.values())[_MOST_FAMILIES:]))
    return f"{truncated_list(shown[:_MOST_FAMILIES], _MOST_FAMILIES)} and {others} more"


def _numbers(numbers: list[str]) -> str:
    if len(numbers) == 1:
        return numbers[0]
    runs: list[list[str]] = []
    for number in numbers:
        last = runs[-1][-1] if runs else ""
        if last and number == str(int(last) + 1).zfill(len(last)):
            runs[-1].append(number)
        else:
            runs.append([number])
    shown = [run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:_MOST_RANGES]]
    if others := sum(map(len, runs[_MOST_RANGES:])):
        shown.append(f"+{others} more")
    return f"[{','.join(shown)}]"
