"""The variables of the nccl role."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict, Union, cast

from ... import paths
from ...common import InputError, Version, version_of
from .. import nccl_keys, values
from ..declaration import variable
from ..values import boolean, integer, text
from .subnet_manager import pkey

HcaChoice = Union[str, tuple[str, ...]]  # NCCL's own syntax, or exact names
GidChoice = Union[str, int]  # auto, pin or an index


class NicProfile(TypedDict, total=False):
    hca: HcaChoice | None
    gid_index: GidChoice


class _PairedDevices(TypedDict):
    gpu: tuple[str, ...]
    nic: tuple[str, ...]


class Pairing(_PairedDevices, total=False):
    numa_node: int


@values.reader("text, or a list of device names")
def _hca(value: object) -> HcaChoice | None:
    if isinstance(value, str) and re.fullmatch(r"[^\s\[\]]+", value.strip()):
        return text(value)
    names = [text(item) for item in values.items(value)]
    if any(name[0] in "^=" for name in names):
        return ",".join(names)
    return tuple(names) or None


@values.reader("auto, pin or an index from 0 to 1023")
def _gid_index(value: object) -> GidChoice:
    if values.keyword(value) in ("auto", "pin"):
        return values.keyword(value)
    try:
        index = integer(-1, 1023)(value)
    except InputError as error:
        raise InputError("must be auto, pin or an index from 0 to 1023") from error
    return "auto" if index == -1 else index


@values.reader("an NCCL version, such as 2.21 or 2.18.5")
def _version(value: object) -> Version:
    if not re.fullmatch(r"v?2\.[0-9]+(\.[0-9]+(-[0-9]+)?)?", str(value).strip()):
        raise InputError("must be an NCCL version, such as 2.21 or 2.18.5")
    major, minor, *patch = version_of(str(value))[:3]
    # YAML reads 2.20 as the number 2.2, and nobody still runs NCCL 2.1 to 2.3.
    if not patch and minor <= 3:
        minor *= 10
    return (major, minor, *patch)


@values.reader("a mapping")
def _profiles(value: object) -> dict[str, NicProfile]:
    readers: dict[str, values.Reader[object]] = {"hca": _hca, "gid_index": _gid_index}
    profiles = {}
    for model, given in values.mapping(value).items():
        if not isinstance(given, Mapping) or set(given) - set(readers):
            raise InputError(f"must give each model a mapping of hca and gid_index, and {model} has something else")
        profile = {key: readers[key](item) for key, item in given.items() if not values.is_unset(item)}
        profiles[values.keyword(model)] = cast(NicProfile, profile)
    return profiles


@values.reader("a list of mappings")
def _pairs(value: object) -> tuple[Pairing, ...]:
    readers = {"gpu": values.list_of(values.pci_address), "nic": values.names, "numa_node": integer(0, 1023)}
    pairs = cast("tuple[Pairing, ...]", values.records(value, readers, "gpu", "nic"))
    if not all(pair["gpu"] and pair["nic"] for pair in pairs):
        raise InputError("must give each entry a gpu and a nic")
    return pairs


@dataclass(frozen=True)
class NcclVariables:
    nccl_conf_path: str = variable(
        paths.NCCL_CONF,
        values.file_path,
        "The path of the NCCL configuration file to write and to verify.",
        in_snapshot=True,
    )
    nccl_ib_hca: HcaChoice | None = variable(
        None,
        _hca,
        "The ports for NCCL in place of the automatic choice, in NCCL's own syntax or as a list of device names.",
        in_snapshot=True,
    )
    nccl_ib_gid_index: GidChoice = variable(
        "auto",
        _gid_index,
        "`auto`; `pin`, to measure the index and write it; or a number, which is checked against each rail's table.",
        in_snapshot=True,
    )
    nccl_ib_partition: int | None = variable(
        None,
        pkey,
        "The InfiniBand partition of jobs, whose index becomes NCCL_IB_PKEY. Unset, the host's first in"
        " `subnet_manager_partitions`, if any.",
        in_snapshot=True,
    )
    nccl_min_version: Version = variable(
        "2.21",
        _version,
        "The oldest NCCL that jobs on the host use. Before 2.21 the GID index must be pinned.",
        in_snapshot=True,
    )
    nccl_net_gdr_level: str | None = variable(
        None,
        values.gdr_level,
        "NCCL_NET_GDR_LEVEL, the greatest distance from GPU to NIC at which GPUDirect is used. Unset, NCCL decides.",
        in_snapshot=True,
    )
    nccl_settings: dict[str, str] = variable(
        {},
        nccl_keys.read_settings,
        "More variables to write to nccl.conf, such as `NCCL_IB_QPS_PER_CONNECTION: 2`. Booleans are written as 1 and"
        " 0.",
        in_snapshot=True,
    )
    nccl_nic_profiles: dict[str, NicProfile] = variable(
        {},
        _profiles,
        "Adds or overrides models of `rdma_nic_model`, each a mapping of `hca` and `gid_index`.",
        in_snapshot=True,
    )
    nccl_topology_pairs: tuple[Pairing, ...] = variable(
        [],
        _pairs,
        "For a VM with a flat PCI bus, what shares a switch. Each entry has a `gpu` (PCI addresses), a `nic` (device"
        " names or PCI addresses) and perhaps a `numa_node`. NCCL gets them as a topology file.",
        in_snapshot=True,
    )
    nccl_adopt: bool = variable(
        False,
        boolean,
        "Whether the HCA and GID keys of a file that this collection did not write may be changed.",
        in_snapshot=True,
    )
