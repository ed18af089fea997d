"""The memory of one of AMD's GPUs, through HIP. Everything is freed when the process ends."""

from __future__ import annotations

from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p, create_string_buffer

from .library import Announce, Library
from .model import CallError

_HOST_TO_DEVICE, _DEVICE_TO_HOST = 1, 2
_HANDLE_IS_DMABUF = 1


class HipMemory:
    def __init__(self, library: str, gpu: str, size: int, announce: Announce) -> None:
        self.size = size
        self._hip = Library(library, announce)
        device, self._pointer = c_int(), c_void_p()
        self._call("hipInit", 0)
        self._call("hipDeviceGetByPCIBusId", byref(device), gpu.encode())
        self._call("hipSetDevice", device)
        self._call("hipMalloc", byref(self._pointer), c_size_t(size))
        self.address = self._pointer.value or 0

    def write(self, data: bytes) -> None:
        self._call("hipMemcpy", self._pointer, data, c_size_t(len(data)), _HOST_TO_DEVICE)
        self._call("hipDeviceSynchronize")

    def read(self) -> bytes:
        data = create_string_buffer(self.size)
        self._call("hipMemcpy", data, self._pointer, c_size_t(self.size), _DEVICE_TO_HOST)
        return data.raw

    def export(self) -> int:
        """Return the descriptor of a DMA-BUF that holds this memory. HIP has this call from ROCm 7.0."""
        descriptor = c_int()
        where = (self._pointer, c_size_t(self.size))
        self._call("hipMemGetHandleForAddressRange", byref(descriptor), *where, _HANDLE_IS_DMABUF, c_uint64(0))
        return descriptor.value

    def _call(self, name: str, *arguments: object) -> None:
        if status := self._hip.call(name, c_int, *arguments):
            text = self._hip.call("hipGetErrorName", c_char_p, status)
            error = text.decode() if text else f"hipError {status}"
            raise CallError(name, error, is_lack=error == "hipErrorNotSupported")
