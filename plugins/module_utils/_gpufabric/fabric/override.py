"""`nccl_ib_hca`: the operator's own list, compared with the host before it is written."""

from __future__ import annotations

import difflib
import re
from typing import NoReturn

from ..common import listed
from ..findings import NoSafePlanError, finding
from ..hardware import ETHERNET, INFINIBAND
from ..settings.roles.nccl import HcaChoice
from .nccl_model import parse_hca
from .ports import Port, names
from .selection import Selection


def exact_list(port_names: list[str]) -> str:
    return "=" + ",".join(port_names)


def checked_syntax(choice: HcaChoice) -> str:
    """Return the value in NCCL's syntax, unless NCCL would misread it on any host."""
    if not isinstance(choice, str):
        choice = exact_list(list(choice))
    flags = "".join(flag for flag in "^=" if re.search(rf"""(^|,)["'^=]*{re.escape(flag)}""", choice))
    entries = [re.sub(r"""^["'^=]+|["':]+$""", "", entry).replace("::", ":1:") for entry in choice.split(",")]
    corrected = flags + ",".join(filter(None, entries))
    if not any(entries):
        _refuse(f"{choice!r} names no device.", "Unset it for the automatic choice.")
    if corrected != re.sub(r",+(,|$)", r"\1", choice):
        _refuse(
            f"NCCL would misread {choice!r}: `^` and `=` count only once, in that order, at the very start;"
            " quotes are part of a name; and an empty port matches nothing before NCCL 2.30.7.",
            f"Write {corrected}",
        )
    return choice


def apply_override(choice: HcaChoice, automatic: Selection, usable: bool) -> tuple[Selection, str]:
    """Return the rails that the operator means, and the value to write.

    `usable` says if `automatic` reached a choice.
    """
    ports = [port for port in automatic.ports if port.link_layer in (INFINIBAND, ETHERNET)]
    rails = automatic.rails if usable else []
    value = checked_syntax(choice)
    hca = parse_hca(value)
    taken = [port for port in ports if hca.takes(port)]
    unmatched = [entry.name for entry in hca.entries if not any(hca.entry_takes(entry, port) for port in ports)]
    if not taken or (unmatched and not hca.excludes):
        what = f"{listed(unmatched)} matches no port" if unmatched and not hca.excludes else "it leaves no port"
        _refuse(
            f"In {value!r}, {what} on this host, and NCCL would say nothing. The ports are {names(ports)}.",
            f"Write {_suggestion([entry.name for entry in hca.entries], ports, rails)}",
        )

    # A whole device name means that device. A mere prefix, or an exclusion, means the rails among what it takes.
    whole_names = set() if hca.excludes else {entry.name for entry in hca.entries} & {port.device for port in ports}
    prefixes = tuple(entry.name for entry in hca.entries if entry.name not in whole_names)
    loose = [port for port in taken if hca.excludes or port.device.startswith(prefixes)]
    loose_rails = [port for port in loose if port in rails]
    meant = [port for port in taken if port.device in whole_names] + (loose_rails or loose)

    selection = Selection(automatic.ports, reason="set by nccl_ib_hca")
    extra = selection.drop(lambda port: port in taken and port not in meant, "is no rail, but nccl_ib_hca takes it too")
    selection.drop(lambda port: port not in taken, "is not in nccl_ib_hca")
    exact = exact_list([port.name for port in selection.rails])
    if len({port.link_layer for port in meant}) > 1:
        _refuse(
            f"{value!r} takes both InfiniBand and RoCE ports ({names(meant)}), which NCCL cannot connect.",
            "List the ports of one link layer.",
        )
    if extra:
        selection.doubt(
            extra, f"nccl_ib_hca is {value!r}, which takes {names(extra)} too.", f"Set nccl_ib_hca to {exact}"
        )
    return selection, value if isinstance(choice, str) else exact


def _suggestion(wanted: list[str], ports: list[Port], rails: list[Port]) -> str:
    """Ports named by netdev or PCI address, or mistyped; failing that, the automatic choice."""
    found = [[port for port in ports if port.answers_to(name)] for name in wanted]
    if all(found):
        return exact_list([port.name for matches in found for port in matches])
    close = {match for name in wanted for match in difflib.get_close_matches(name, [port.device for port in ports], 1)}
    alike = [port for port in ports if port.device in close]
    return exact_list([port.name for port in rails or alike or ports])


def _refuse(message: str, remedy: str) -> NoReturn:
    raise NoSafePlanError(finding("no_safe_plan", "nccl_ib_hca", message, remedy))
