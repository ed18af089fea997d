"""Run in a guest: one process writes 1 MiB into another's memory with Mooncake, which reads its own variables."""

import ctypes
import multiprocessing
import os

DATA = bytes(range(256)) * 4096


def start_engine():
    from mooncake.engine import TransferEngine  # after the fork, as it starts threads

    engine, memory = TransferEngine(), ctypes.create_string_buffer(len(DATA))
    assert engine.initialize("127.0.0.1", "P2PHANDSHAKE", "rdma", "") == 0
    assert engine.register_memory(ctypes.addressof(memory), len(DATA)) == 0
    return engine, memory


def receive(pipe):
    engine, memory = start_engine()
    pipe.send((f"127.0.0.1:{engine.get_rpc_port()}", ctypes.addressof(memory)))
    pipe.recv()
    pipe.send(memory.raw)
    os._exit(0)


def main():
    here, there = multiprocessing.Pipe()
    multiprocessing.Process(target=receive, args=[there], daemon=True).start()
    engine, memory = start_engine()
    memory.raw = DATA
    peer, address = here.recv()
    assert engine.transfer_sync_write(peer, ctypes.addressof(memory), address, len(DATA)) == 0
    here.send("written")
    assert here.recv() == DATA
    print("The peer has received every byte.", flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
