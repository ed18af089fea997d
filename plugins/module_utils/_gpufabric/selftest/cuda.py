"""GPU memory, through the driver's own library. Everything is freed when the process ends."""

from __future__ import annotations

from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p, create_string_buffer

from .library import Announce, Library
from .model import CallError

_GPUDIRECT_SUPPORTED = 116
_DMABUF_SUPPORTED = 124
_HANDLE_IS_DMABUF = 1
# As with a compute mode that shuts the test out.
_LACKS = ("CUDA_ERROR_NOT_SUPPORTED", "CUDA_ERROR_DEVICE_UNAVAILABLE")


class GpuMemory:
    def __init__(self, gpu: str, size: int, announce: Announce) -> None:
        self.size = size
        self._cuda = Library("libcuda.so.1", announce)
        self._device, context, pointer = c_int(), c_void_p(), c_uint64()
        self._call("cuInit", 0)
        self._call("cuDeviceGetByPCIBusId", byref(self._device), gpu.encode())
        self._require(_GPUDIRECT_SUPPORTED, "GPUDirect RDMA")
        self._call("cuDevicePrimaryCtxRetain", byref(context), self._device)
        self._call("cuCtxSetCurrent", context)
        self._call("cuMemAlloc_v2", byref(pointer), c_size_t(size))
        self.address = pointer.value

    def write(self, data: bytes) -> None:
        self._call("cuMemcpyHtoD_v2", c_uint64(self.address), data, c_size_t(len(data)))
        self._call("cuCtxSynchronize")  # the copy may return before the bytes have arrived

    def read(self) -> bytes:
        data = create_string_buffer(self.size)
        self._call("cuMemcpyDtoH_v2", data, c_uint64(self.address), c_size_t(self.size))
        return data.raw

    def export(self) -> int:
        """Return the descriptor of a DMA-BUF that holds this memory."""
        self._require(_DMABUF_SUPPORTED, "DMA-BUF")
        descriptor = c_int()
        where = (c_uint64(self.address), c_size_t(self.size))
        self._call("cuMemGetHandleForAddressRange", byref(descriptor), *where, _HANDLE_IS_DMABUF, c_uint64(0))
        return descriptor.value

    def _require(self, attribute: int, what: str) -> None:
        value = c_int()
        # An older driver does not know the attribute.
        status = self._cuda.call("cuDeviceGetAttribute", c_int, byref(value), attribute, self._device)
        if status or not value.value:
            raise CallError("cuDeviceGetAttribute", f"this GPU or driver has no {what}", is_lack=True)

    def _call(self, name: str, *arguments: object) -> None:
        status = self._cuda.call(name, c_int, *arguments)
        if status:
            text = c_char_p()
            self._cuda.call("cuGetErrorName", c_int, status, byref(text))
            error = text.value.decode() if text.value else f"CUDA error {status}"
            raise CallError(name, error, is_lack=error in _LACKS)
