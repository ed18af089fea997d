"""The rails' addresses across the whole inventory, also of the hosts that --limit leaves out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Optional, TypedDict

from ansible.errors import AnsibleError
from ansible.utils.vars import load_extra_vars

from ..module_utils._gpufabric.common import InputError, truncated_list
from ..module_utils._gpufabric.documents import to_document
from ..module_utils._gpufabric.network.table import AddressRow
from ..module_utils._gpufabric.network.wanted import addresses_by_scheme
from ..module_utils._gpufabric.records import unless_damaged
from ..module_utils._gpufabric.settings.scheme import number_in
from ..module_utils._gpufabric.settings.values import is_unset, names
from ..module_utils._gpufabric.settings.variables import normalise
from ._action import Action, plain
from ._console import say
from ._controller.network.clashes import refusals
from ._controller.network.listed import listed_rails
from ._controller.spreadsheet import csv_text
from ._output import Output

_OWN_TO_A_HOST = ("fabric_network_rails", "fabric_network_file", "fabric_network_host_number")
_VARIABLES = (*_OWN_TO_A_HOST, "fabric_network_scheme", "fabric_network_fields", "fabric_network_layout")
_TABLE = "addresses.csv"
_HEADER = ["Host", "Rail", "MAC", "Address", "Gateway", "Switch port", "Interface"]
_MOST_NAMES = 3


class _Stored(TypedDict):
    rails: list[AddressRow]


def clashes_in_inventory(action: Action, in_play: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Return why each host of the play must not get its addresses, which `in_play` holds."""
    count = max(map(len, in_play.values()), default=0)
    # A host's own list or number on the command line is for the hosts in the play, and hides those of the others.
    if not count or load_extra_vars(action._loader).keys() & set(_OWN_TO_A_HOST):
        others = {}
    else:
        others = _of_other_hosts(
            action, [host for host in action.variables["groups"]["all"] if host not in in_play], count
        )
    return {host: causes for host, causes in refusals({**in_play, **others}).items() if host in in_play}


def _of_other_hosts(action: Action, hosts: list[str], count: int) -> dict[str, list[str]]:
    """Return the addresses of the hosts outside this run.

    Their hardware is not read, so each is taken to have `count` rails.
    """
    groups, hostvars = action.variables["groups"], action.variables["hostvars"]
    selected = {"gpu_nodes", *names(action.variable("rdma_hosts") or [])}
    # A scheme in group_vars/all also reaches login and storage nodes, which never get its addresses.
    gpu_hosts = (
        {host for group in selected & groups.keys() for host in groups[group]} if "gpu_nodes" in groups else hosts
    )
    addresses, unread = {}, []
    for host in hosts:
        try:
            given = {name: plain(hostvars[host][name]) for name in hostvars.raw_get(host).keys() & set(_VARIABLES)}
            if is_unset(given.get("fabric_network_host_number")):
                given["fabric_network_host_number"] = number_in(host)
            settings = normalise(given)
            listed, __ = listed_rails(settings)
            by_scheme = addresses_by_scheme(settings, count) if host in gpu_hosts else []
            addresses[host] = [*by_scheme, *(rail["address"] for rail in listed or ())]
        except (InputError, AnsibleError):
            unread.append(host)
    if unread:
        say(
            f"The addresses of {truncated_list(unread, _MOST_NAMES)} cannot be worked out, so they are not compared"
            " with those of this run. Run plan on these hosts to see why."
        )
    return addresses


def write_address_table(output: Output, inventory: list[str], fresh: Mapping[str, Optional[list[AddressRow]]]) -> None:
    """Write addresses.csv. A host that has no entry in `fresh`, or None, keeps its rows from an earlier run."""
    table = []
    for host in inventory:
        path, rows = f"{output.folder_of(host)}/addresses.json", fresh.get(host)
        if rows:
            output.write(path, to_document({"rails": rows}))
        elif rows is not None:
            output.withdraw(path)
        elif (found := output.read(path)) and (stored := unless_damaged(found[0], _Stored)):
            rows = stored["rails"]
        for row in rows or ():
            table.append(
                [host, row["rail"], row["mac"], row["address"], row["gateway"], row["switch_port"], row["interface"]]
            )
    if table:
        output.write(_TABLE, csv_text(_HEADER, table))
    else:
        output.withdraw(_TABLE)
