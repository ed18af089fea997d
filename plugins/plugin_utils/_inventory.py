"""Defaults of variables that follow from a host's place in the inventory, which only the controller knows."""

from __future__ import annotations

from ..module_utils._gpufabric.common import Data, InputError, natural_order
from ..module_utils._gpufabric.settings.scheme import number_in
from ..module_utils._gpufabric.settings.values import is_unset, spelled_boolean
from ..module_utils._gpufabric.settings.variables import normalise


def inventory_defaults(given: Data, variables: Data) -> Data:
    """`given` are the host's variables of this collection, and `variables` all that its task has."""

    def is_set(name: str) -> bool:
        return not is_unset(given.get(name)) and given[name] not in ([], ())

    found: Data = {}
    if is_set("subnet_manager_partitions"):
        found["nccl_ib_partition"] = _first_partition(given, variables)
    # An image serves many hosts, so each takes its number from its host name when it boots.
    if not spelled_boolean(given.get("rdma_image")):
        groups = variables["groups"]
        found["host_tuning_peers"] = len(groups.get("gpu_nodes", groups["all"]))
        if is_set("fabric_network_scheme"):
            found["fabric_network_host_number"] = number_in(variables["inventory_hostname"])
        if is_set("nvidia_driver_imex_group") and not is_set("nvidia_driver_imex_nodes"):
            found["nvidia_driver_imex_nodes"] = _imex_nodes(str(given["nvidia_driver_imex_group"]).strip(), variables)
    return {name: value for name, value in found.items() if not is_set(name)}


def _first_partition(given: Data, variables: Data) -> int | None:
    declared = normalise({"subnet_manager_partitions": given["subnet_manager_partitions"]})
    groups = ["all", *variables.get("group_names", [])]
    return next((each["pkey"] for each in declared.subnet_manager_partitions if each["group"] in groups), None)


def _imex_nodes(group: str, variables: Data) -> list[str]:
    """Return IMEX's node list, which must be the same, in the same order, on every host of a domain."""
    members, hostvars = variables["groups"].get(group, []), variables["hostvars"]
    if variables["inventory_hostname"] not in members:
        raise InputError(
            f"nvidia_driver_imex_group is {group}, and this host is in no inventory group of that name. Name the group"
            " that holds the hosts of its NVLink domain."
        )
    nodes = []
    for host in sorted(members, key=natural_order):
        address = str(hostvars.raw_get(host).get("ansible_host") or host)
        nodes.append(str(hostvars[host]["ansible_host"]) if "{" in address else address)
    if len(set(nodes)) < len(nodes):
        raise InputError(
            f"Several hosts of {group} have one ansible_host, so IMEX could not tell them apart. List the addresses at"
            " which they reach each other in nvidia_driver_imex_nodes."
        )
    return nodes
