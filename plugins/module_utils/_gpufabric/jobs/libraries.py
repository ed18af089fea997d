"""The plan's rails, GIDs and traffic class in each library's own grammar, and how each library picks a GID."""

from __future__ import annotations

import ipaddress
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Callable

from ..fabric import nccl_model
from ..fabric.nccl_model import Environment
from ..fabric.partition import FULL_MEMBER, index_on
from ..fabric.plan import FabricPlan
from ..fabric.ports import Gid, Port, names
from ..facts import Facts
from ..findings import NoSafePlanError, finding
from ..settings.nccl_keys import GID_INDEX
from ..settings.values import is_plain_name
from ..state import devices, stack


@dataclass(frozen=True)
class Library:
    title: str
    class_key: str  # of the traffic class
    partition_key: str
    port_keys: Callable[[FabricPlan, Facts], Environment]
    gid_options: Callable[[FabricPlan], Iterable[Environment]]  # the best first
    gid_index: Callable[[Environment, Port], int | None]  # None where it cannot be told

    def keys(self, plan: FabricPlan, facts: Facts) -> Environment:
        """Return the library's variables.

        Raises NoSafePlanError. Every value is plain, so it stands unquoted in any file.
        """
        return {**self._fixed_keys(plan, facts), **self._gid_keys(plan)}

    def faults(self, environment: Environment, plan: FabricPlan, facts: Facts) -> list[str]:
        """Return how an environment differs from the plan.

        By effect: the order of a list does not count, nor how the GID is reached.
        """
        found = [
            f"{key} is {environment.get(key, 'unset')}, not {value}"
            for key, value in self._fixed_keys(plan, facts).items()
            if key not in environment or set(environment[key].split(",")) != set(value.split(","))
        ]
        if astray := self._astray(environment, plan):
            found.append(f"it does not take the fabric's GID on {names(astray)}")
        return found

    def _fixed_keys(self, plan: FabricPlan, facts: Facts) -> Environment:
        for device in _devices(plan):
            if not is_plain_name(device):
                message = f"A shell would not take this name as text, so it cannot be given to {self.title}."
                remedy = "Rename the device with `rdma dev set`, or empty rdma_libraries."
                raise NoSafePlanError(finding("no_safe_plan", device, message, remedy))
        traffic_class = nccl_model.integer(nccl_model.parse_conf(plan.conf or ""), "NCCL_IB_TC", -1)
        class_keys = {self.class_key: str(traffic_class)} if traffic_class >= 0 else {}
        return {**self.port_keys(plan, facts), **class_keys, **self._partition_keys(plan)}

    def _partition_keys(self, plan: FabricPlan) -> Environment:
        """Return the variables that select the partition.

        UCX takes the partition itself, and the others take its index.
        """
        environment = nccl_model.parse_conf(plan.conf or "")
        places = [(port, index_on(port, environment)) for port in plan.rails if port.is_active]
        chosen = [(index, port.pkeys[index]) for port, index in places if 0 < index < len(port.pkeys)]
        if not chosen:
            return {}
        index, pkey = chosen[0]
        return {
            self.partition_key: str(index) if self.partition_key.endswith("INDEX") else f"0x{pkey & ~FULL_MEMBER:x}"
        }

    def _gid_keys(self, plan: FabricPlan) -> Environment:
        for keys in self.gid_options(plan):
            if not self._astray(keys, plan):
                return keys
        message = f"{self.title} needs one GID index for every rail here, but they differ: {plan.gids.each_index}."
        remedy = "Add the addresses in the same order on every rail, or take that library out of rdma_libraries."
        raise NoSafePlanError(finding("gid_mismatch", names(plan.gids.targets), message, remedy))

    def _astray(self, environment: Environment, plan: FabricPlan) -> list[Port]:
        return [port for port in plan.gids.targets if not plan.gids.serves(port, self.gid_index(environment, port))]


def nearest_nics(plan: FabricPlan) -> dict[str, str]:
    """Return, by each GPU's number in the order of the PCI bus, the devices of its nearest rails."""
    nearest = {}
    for number, gpu in enumerate(plan.topology.gpus):
        addresses = plan.topology.nearest(gpu, plan.rail_addresses)[0]
        ports = [port for port in plan.rails if port.pci in addresses] or plan.rails
        nearest[str(number)] = ",".join(dict.fromkeys(port.device for port in ports if not plan.is_uncabled(port)))
    return nearest


def _devices(plan: FabricPlan) -> list[str]:
    return list(dict.fromkeys(name.rpartition(":")[0] for name in plan.port_names))


def _pinned(plan: FabricPlan, key: str) -> list[Environment]:
    return [] if plan.gids.common_index is None else [{key: str(plan.gids.common_index)}]


def _ucx_ports(plan: FabricPlan, _facts: Facts) -> Environment:
    return {"UCX_NET_DEVICES": ",".join(plan.port_names)}


def _ucx_gid_options(plan: FabricPlan) -> list[Environment]:
    """Return candidate GID settings for UCX.

    Subnets come last, as an older UCX ignores them without a word.
    """
    pinned = _pinned(plan, "UCX_IB_GID_INDEX")
    if GID_INDEX in plan.gids.keys:
        return pinned
    addresses = [gid.address for gid in plan.gids.targets.values()]
    if not all(address.version == 4 for address in addresses):
        return [{}, *pinned]
    declared = [subnet for subnet in plan.settings.rdma_fabric_subnets if ":" not in subnet]
    subnets = declared or [f"{address}/32" for address in addresses]
    return [{}, *pinned, {"UCX_IB_ROCE_SUBNETS": ",".join(subnets)}]


def _ucx_gid(environment: Environment, port: Port) -> int | None:
    def rank(gid: Gid) -> tuple[bool, bool, bool, int]:
        is_ipv6 = gid.address.version == 6
        return gid.version != 2, is_ipv6, is_ipv6 and not gid.routable, gid.index

    pinned = environment.get("UCX_IB_GID_INDEX", "auto")
    if pinned.isdecimal():
        return int(pinned)
    subnets = environment.get("UCX_IB_ROCE_SUBNETS", "all")
    allowed = [gid for gid in port.gids if subnets == "all" or _ucx_allows(subnets, gid)]
    return min(allowed, key=rank).index if allowed else None


def _ucx_allows(subnets: str, gid: Gid) -> bool:
    try:
        networks = [ipaddress.ip_network(subnet, strict=False) for subnet in subnets.removeprefix("^").split(",")]
    except ValueError:
        return False
    return any(gid.address in network for network in networks) != subnets.startswith("^")


def _nvshmem_ports(plan: FabricPlan, _facts: Facts) -> Environment:
    keys = {"NVSHMEM_HCA_LIST": ",".join(plan.port_names)}
    prefix = os.path.commonprefix(_devices(plan))  # noqa: RUF071 (these are no paths)
    if not prefix.startswith("mlx5"):  # it would skip them
        keys["NVSHMEM_HCA_PREFIX"] = prefix
    if plan.settings.rdma_ibgda:
        keys["NVSHMEM_IB_ENABLE_IBGDA"] = "1"
    return keys


def _nvshmem_gid_options(plan: FabricPlan) -> list[Environment]:
    """Return candidate GID settings for NVSHMEM, which has NCCL's search and NCCL's keys under its own name."""
    return [{key.replace("NCCL_", "NVSHMEM_"): value for key, value in plan.gids.keys.items()}]


def _nvshmem_gid(environment: Environment, port: Port) -> int:
    own = {key.replace("NVSHMEM_", "NCCL_"): value for key, value in environment.items() if key.startswith("NVSHMEM_")}
    return nccl_model.gid_index(own, port.gids)


def _mooncake_ports(plan: FabricPlan, facts: Facts) -> Environment:
    keys = {"MC_TE_FILTERS": ",".join(_devices(plan))}
    if devices.nvidia_gpus(facts) and stack.gpudirect(facts, plan.settings) == "dmabuf":
        keys["WITH_NVIDIA_PEERMEM"] = "0"
    return keys


def _mooncake_gid_options(plan: FabricPlan) -> list[Environment]:
    """Return candidate GID settings for Mooncake. An index is safest, as its search has changed between releases."""
    return [*_pinned(plan, "MC_GID_INDEX"), {}]


def _mooncake_gid(environment: Environment, port: Port) -> int | None:
    pinned = environment.get("MC_GID_INDEX", "")
    if pinned.isdecimal():
        return int(pinned)
    candidates = [gid.index for gid in port.gids if gid.version == 2 and gid.routable]
    return candidates[0] if len(candidates) == 1 else None


LIBRARIES = {
    "ucx": Library("UCX", "UCX_IB_TRAFFIC_CLASS", "UCX_IB_PKEY", _ucx_ports, _ucx_gid_options, _ucx_gid),
    "nvshmem": Library(
        "NVSHMEM",
        "NVSHMEM_IB_TRAFFIC_CLASS",
        "NVSHMEM_IB_PKEY_INDEX",
        _nvshmem_ports,
        _nvshmem_gid_options,
        _nvshmem_gid,
    ),
    "mooncake": Library("Mooncake", "MC_IB_TC", "MC_PKEY_INDEX", _mooncake_ports, _mooncake_gid_options, _mooncake_gid),
}
