"""What the self-test is asked to do, and what it reports."""

from __future__ import annotations

from typing import Optional, TypedDict

HOST, PEERMEM, DMABUF = "host memory", "peermem", "DMA-BUF"


class _OptionalTarget(TypedDict, total=False):
    hip_library: str  # its path, for one of AMD's GPUs


class Target(_OptionalTarget):
    device: str
    port: int
    gid_index: int | None  # None on InfiniBand
    pkey_index: int
    gpu: str | None
    methods: list[str]  # HOST, then each way in which the NIC should reach the GPU's memory


class Failure(TypedDict):
    call: str
    error: str  # such as ENOMEM or CUDA_ERROR_NO_DEVICE
    is_lack: bool  # the host lacks what the test needs, which says nothing against the rail


class Attempt(TypedDict):
    method: str
    failure: Optional[Failure]


class Result(TypedDict):
    rail: str
    gpu: Optional[str]
    attempts: list[Attempt]


class SelftestOutcome(TypedDict):
    skipped: str | None  # why nothing was tried
    results: list[Result]


class CallError(Exception):
    def __init__(self, call: str, error: str, *, is_lack: bool = False) -> None:
        super().__init__(f"{call}: {error}")
        self.failure: Failure = {"call": call, "error": error, "is_lack": is_lack}
