"""Host names in ranges, as Slurm and clush write them: gpu[001-062,064]."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from ...module_utils._gpufabric.common import listed, natural_order

# The last number of the first label, or of an address the last of all.
_NUMBERED = re.compile(r"((?:[0-9]+\.){3}|[^.]*?)([0-9]{1,9})([^.0-9]*(?:\..*)?)")
_MOST_RANGES = 6
_MOST_FAMILIES = 4


def host_ranges(hosts: Iterable[str]) -> str:
    """Return the hosts' names in ranges, such as gpu[01-04].

    A list that would not fit a line is cut short, with a count of what is left out.
    """
    families = _families(hosts)
    shown = [before + _numbers(numbers, _MOST_RANGES) + after for (before, after), numbers in families.items()]
    others = sum(map(len, list(families.values())[_MOST_FAMILIES:]))
    return listed(shown[:_MOST_FAMILIES]) + (f" and {others} more" if others else "")


def full_ranges(hosts: Iterable[str]) -> str:
    """Return every host, with spaces at which a page can break the line."""
    return listed(
        before + _numbers(numbers, len(numbers)).replace(",", ", ") + after
        for (before, after), numbers in _families(hosts).items()
    )


def host_list(hosts: Iterable[str]) -> str:
    """Return every host, in a form that Slurm reads. Its older releases take nothing after the brackets."""
    return ",".join(
        ",".join(before + number + after for number in numbers) if after else before + _numbers(numbers, len(numbers))
        for (before, after), numbers in _families(hosts).items()
    )


def _families(hosts: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    """Return the hosts' numbers, by the text before and after them."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for host in sorted(set(hosts), key=natural_order):
        if match := _NUMBERED.fullmatch(host):
            families[match[1], match[3]].append(match[2])
        else:
            families[host, ""].append("")
    return families


def _numbers(numbers: list[str], most: int) -> str:
    if len(numbers) == 1:
        return numbers[0]
    runs: list[list[str]] = []
    for number in numbers:
        last = runs[-1][-1] if runs else ""
        if last and number == str(int(last) + 1).zfill(len(last)):
            runs[-1].append(number)
        else:
            runs.append([number])
    shown = [run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:most]]
    if others := sum(map(len, runs[most:])):
        shown.append(f"+{others} more")
    return f"[{','.join(shown)}]"
