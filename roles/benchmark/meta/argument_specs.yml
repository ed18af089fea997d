---
argument_specs:
  main:
    short_description: Prove that data moves on every rail
    description: It pings, runs ib_write_bw and, if present, nccl-tests. A busy host is left out.
    options:
      benchmark_min_share:
        description: The share of line rate that each rail must reach.
        type: raw
        default: 0.8
      benchmark_seconds:
        description: How long each transfer lasts.
        type: raw
        default: 10
      benchmark_message_bytes:
        description: The size of its messages.
        type: raw
        default: 1048576
      benchmark_gpu_memory:
        description: Whether to transfer between GPUs, where perftest was built with CUDA.
        type: raw
        default: true
      benchmark_address:
        description: Where peers reach this host by TCP to set up a test. Unset, its address on the default route.
        type: raw
      benchmark_port:
        description: The first of the TCP ports for that, one for each rail.
        type: raw
        default: 18515
      benchmark_nccl_test:
        description: The nccl-tests program, by name or path. It must be at the same place on every host.
        type: raw
        default: all_reduce_perf
      benchmark_launcher:
        description: C(auto), C(srun), C(mpirun), or C(none) to leave nccl-tests out.
        type: raw
        default: auto
      benchmark_launcher_arguments:
        description: A list of further arguments for the launcher, such as C(--mpi=pmix).
        type: raw
        default: []
      benchmark_min_busbw:
        description: The least bus bandwidth at the largest message, in GB/s. Unset, that share of a host's line rate.
        type: raw
