#!/usr/bin/python3
"""Stand-in for nccl-tests' all_reduce_perf: a real MPI all-reduce of a little host memory, printed in its format.

A host that has /etc/lab-slow holds the others up.
"""

import os
import socket
import time
from array import array

from mpi4py import MPI

COUNT = 1 << 16

world = MPI.COMM_WORLD
ranks = world.gather((socket.gethostname(), os.environ.get("NCCL_DEBUG")))
values = array("f", [1] * COUNT)
world.Barrier()
start = time.monotonic()
if os.path.exists("/etc/lab-slow"):
    time.sleep(20)
world.Allreduce(MPI.IN_PLACE, values)
seconds = time.monotonic() - start

if world.rank == 0:
    for rank, (host, debug) in enumerate(ranks):
        print(f"#  Rank {rank} Group 0 Pid 1 on {host} device 0 [0x00] stand-in, NCCL_DEBUG={debug}")
    if len({host for host, _ in ranks}) > 1 and os.environ.get("NCCL_MNNVL_ENABLE") == "0":
        print(f"{ranks[0][0]}:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 2[0] [send] via NET/IB/0/GDRDMA")
    algbw = 4 * COUNT / seconds / 1e9
    busbw, wrong = algbw * 2 * (world.size - 1) / world.size, sum(value != world.size for value in values)
    print("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong")
    measured = f"{seconds * 1e6:.0f} {algbw:.6f} {busbw:.6f} {wrong}"
    print(f"{4 * COUNT} {COUNT} float sum -1 {measured} {measured}")
    print(f"# Avg bus bandwidth : {busbw:.6f}")
