"""`rank.py NUMBER FILE`: one of two NCCL ranks, which connect and end. Rank 0 puts their id in FILE."""

import ctypes
import os
import sys
import time
from pathlib import Path


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_uint8 * 128),)


def main(number, file):
    nccl, unique = ctypes.CDLL("libnccl.so.2"), UniqueId()
    if number == 0:
        assert nccl.ncclGetUniqueId(ctypes.byref(unique)) == 0
        file.with_suffix(".new").write_bytes(bytes(unique))
        file.with_suffix(".new").rename(file)
    while not file.exists():
        time.sleep(0.05)
    unique = UniqueId.from_buffer_copy(file.read_bytes())
    status = nccl.ncclCommInitRank(ctypes.byref(ctypes.c_void_p()), 2, unique, number)
    # The other rank may still need this one's answers.
    file.with_suffix(f".{number}").touch()
    while not status and not file.with_suffix(f".{1 - number}").exists():
        time.sleep(0.05)
    ctypes.CDLL(None).fflush(None)
    os._exit(status)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
