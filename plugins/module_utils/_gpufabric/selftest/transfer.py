"""One rail's test: for each method, a write from the first half of a buffer to the second."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator

from .cuda import GpuMemory
from .hip import HipMemory
from .library import Announce
from .model import DMABUF, HOST, Attempt, CallError, Target
from .verbs import Loopback

HOST_BYTES = 512 * 1024
GPU_BYTES = 2 * 1024 * 1024  # an allocation of this size starts at a page, as DMA-BUF needs


class HostMemory:
    def __init__(self, size: int) -> None:
        self._buffer = ctypes.create_string_buffer(size)
        self.address, self.size = ctypes.addressof(self._buffer), size

    def write(self, data: bytes) -> None:
        self._buffer.raw = data

    def read(self) -> bytes:
        return self._buffer.raw


def try_methods(target: Target, announce: Announce) -> Iterator[Attempt]:
    for method in target["methods"]:
        try:
            _transfer(target, method, announce)
        except CallError as error:
            yield {"method": method, "failure": error.failure}
            if method == HOST:
                return  # the GPU would only be blamed for the same fault
        else:
            yield {"method": method, "failure": None}


def _transfer(target: Target, method: str, announce: Announce) -> None:
    loopback = Loopback(target, announce)  # a new one, as a failed write leaves a queue pair unusable
    memory: HostMemory | GpuMemory | HipMemory
    if method == HOST or target["gpu"] is None:
        memory = HostMemory(HOST_BYTES)
    elif "hip_library" in target:
        memory = HipMemory(target["hip_library"], target["gpu"], GPU_BYTES, announce)
    else:
        memory = GpuMemory(target["gpu"], GPU_BYTES, announce)
    half = memory.size // 2
    pattern = os.urandom(half)
    memory.write(pattern + bytes(half))
    if method == DMABUF and not isinstance(memory, HostMemory):
        region = loopback.register_dmabuf(memory.address, memory.size, memory.export())
    else:
        region = loopback.register(memory.address, memory.size)
    loopback.write(region, memory.address, memory.address + half, half)
    if memory.read() != pattern * 2:
        raise CallError("the comparison", "other bytes arrived than were sent")
