"""What a benchmark knows of its hosts, and the layout of benchmark.json."""

from __future__ import annotations

from typing import TypedDict

from ....module_utils._gpufabric.findings import FindingData
from ....module_utils._gpufabric.settings.roles.verify import Waiver

FEWEST_FOR_A_MEDIAN = 3


class Rail(TypedDict):
    name: str
    device: str
    number: int
    link_layer: str | None
    rate: float | None
    up: bool
    netdev: str | None
    mtu: int | None
    in_vrf: bool
    gid_index: int | None
    cidr: str | None  # the address of its GID
    gateway: str | None
    plane: int | None
    rdma_mtu: int | None  # of a RoCE rail
    gpu: str | None  # the PCI address of a near one
    gpu_is_amd: bool
    rocm_id: str | None  # the name by which ROCm selects that GPU
    data_direct: bool  # whether the card has a PCIe link of its own to that GPU
    gpu_share: float | None  # what that GPU's PCIe link can carry for this rail, in Gb/s


class _Waivers(TypedDict, total=False):
    ignored: list[str]
    waivers: list[Waiver]


class Endpoints(_Waivers):
    hostname: str
    node: str  # its name in the scheduler
    address: str  # where its peers reach it by TCP
    interface: str | None  # the one that has that address
    leaf: str | None  # the switch of its first rail
    busy: str
    gpus: int
    gpu_limit: float | None  # in Gb/s, where a ring has to pass through each GPU's PCIe link
    dmabuf: bool
    rails: list[Rail]
    programs: dict[str, str | None]  # their paths, by name
    perftest: list[str]  # the options of its ib_write_bw that matter here; none if it has no such program


Hosts = dict[str, Endpoints]
# `from` and `to` are each a host and one of its rails.
_Ends = TypedDict("_Ends", {"kind": str, "from": list[str], "to": list[str]})


class Test(_Ends, total=False):
    """A ping, of the kind `gateway`, `peer` or `across`; or a transfer, of the kind `bandwidth`."""

    passed: bool
    # Of a ping.
    target: str
    result: str
    # Of a transfer.
    on_gpu: bool
    limit: float  # what its ends can carry
    gbps: float | None
    least: float
    error: str


class _OptionalResults(TypedDict, total=False):
    soak_seconds: int  # for how long the least used of its rails carried the soak's traffic


class Results(_OptionalResults):
    rails: list[str]
    pings: list[Test]
    transfers: list[Test]
    nccl_busbw: float | None
    findings: list[FindingData]


class StoredResults(Results):
    host: str
    time: int
