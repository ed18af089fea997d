"""The variables of the subnet_manager role."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TypedDict, cast

from ...common import InputError
from .. import values
from ..declaration import variable
from ..values import boolean, choice, integer, list_of, matching, text

_ENGINES = ("ftree", "updn", "dnup", "minhop", "lash", "dor", "sssp", "dfsssp", "nue", "ar_ftree", "ar_updn")


class Partition(TypedDict):
    name: str
    pkey: int
    group: str


@values.reader("a P_Key from 0x1 to 0x7ffe")
def pkey(value: object) -> int:
    """Read a partition key, with or without the bit of full membership."""
    typed = str(value).strip().lower()
    number = int(typed, 0) if re.fullmatch(r"0x[0-9a-f]{1,4}|[1-9][0-9]{0,4}", typed) else 0
    if number > 0xFFFF or number & 0x7FFF in (0, 0x7FFF):
        raise InputError("must be a P_Key from 0x1 to 0x7ffe")
    return number & 0x7FFF


@values.reader("a list of mappings")
def _partitions(value: object) -> tuple[Partition, ...]:
    name = matching(r"[A-Za-z][\w.-]{0,30}", "a short name of letters, digits, dots, hyphens and underscores")
    partitions = values.records(value, {"name": name, "pkey": pkey, "group": text}, "name", "pkey", "group")
    names = ["Default", *(partition["name"] for partition in partitions)]
    if len(set(names)) < len(names) or len({partition["pkey"] for partition in partitions}) < len(partitions):
        raise InputError("must give each partition a name and a pkey of its own, and none the name Default")
    return cast("tuple[Partition, ...]", partitions)


@dataclass(frozen=True)
class SubnetManagerVariables:
    subnet_manager_group: str = variable(
        "subnet_managers", text, "The inventory group whose hosts run OpenSM. The first is the master."
    )
    subnet_manager_priority: int | None = variable(
        None, integer(0, 15), "A manager's priority. Unset, 14 for the group's first host, 13 for the next, and so on."
    )
    subnet_manager_ports: tuple[str, ...] = variable(
        [], values.names, "The ports that each get a manager, one for each subnet. Unset, the first rail with a link."
    )
    subnet_manager_routing: tuple[str, ...] = variable(
        ["ftree", "updn"],
        list_of(choice(*_ENGINES)),
        "The routing engines to try, before OpenSM falls back to minhop. Only DOCA's OpenSM has the `ar_` ones.",
    )
    subnet_manager_take_over: bool = variable(
        False, boolean, "Whether to replace a manager that the fabric has already, such as a switch's or UFM's."
    )
    subnet_manager_partitions: tuple[Partition, ...] = variable(
        [], _partitions, "Each has a `name`, a `pkey`, and the inventory `group` whose hosts are its full members."
    )
    subnet_manager_default_partition: str = variable(
        "limited",
        choice("limited", "full"),
        "With partitions, every port's membership of the default one. With `full`, they keep no hosts apart.",
    )
