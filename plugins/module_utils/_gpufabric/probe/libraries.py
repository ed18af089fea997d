"""Loads the libraries that NCCL loads, and asks libibverbs which devices open."""

from __future__ import annotations

import errno
import json
import os
import select
import signal

from ..facts import Libraries

VERBS = "libibverbs.so.1"
CUDA = ("libcuda.so.1", "libnvidia-ml.so.1")
NOT_LISTED = "libibverbs does not list it"
_SECONDS = 30


def ask_libraries(devices: list[str], with_cuda: bool) -> Libraries | None:
    """Load the job's libraries in a child process, as a driver can hang or crash its caller. Returns None if it did."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            nothing = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nothing, descriptor)
            os.write(writing, json.dumps(_load(devices, with_cuda)).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        if not select.select([pipe], [], [], _SECONDS)[0]:
            os.kill(child, signal.SIGKILL)  # with no wait, as one that is stuck in a driver does not die
            return None
        answer: Libraries | None = json.loads(pipe.read() or "null")
    os.waitpid(child, 0)
    return answer


def _load(devices: list[str], with_cuda: bool) -> Libraries:
    import ctypes  # only the child needs it

    loaded, names = {}, [*([VERBS] if devices else []), *(CUDA if with_cuda else ())]
    for name in names:
        try:
            loaded[name] = ctypes.CDLL(name, use_errno=True)
        except OSError:
            continue
    unopened = {}
    if verbs := loaded.get(VERBS):
        unopened, count = dict.fromkeys(devices, NOT_LISTED), ctypes.c_int()
        verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.c_void_p)
        verbs.ibv_get_device_name.restype, verbs.ibv_open_device.restype = ctypes.c_char_p, ctypes.c_void_p
        listed = verbs.ibv_get_device_list(ctypes.byref(count))
        for position in range(count.value):
            device = ctypes.c_void_p(listed[position])
            name = verbs.ibv_get_device_name(device).decode(errors="replace")
            if unopened.pop(name, None) and not verbs.ibv_open_device(device):
                unopened[name] = f"ibv_open_device fails with {errno.errorcode.get(ctypes.get_errno(), 'an error')}"
    return {"missing": [name for name in names if name not in loaded], "unopened": unopened}
