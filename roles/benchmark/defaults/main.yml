---
# Each is described in meta/argument_specs.yml.
benchmark_min_share: 0.8
benchmark_seconds: 10
benchmark_message_bytes: 1048576
benchmark_gpu_memory: true
benchmark_address: null
benchmark_port: 18515
benchmark_nccl_test: all_reduce_perf
benchmark_launcher: auto
benchmark_launcher_arguments: []
benchmark_min_busbw: null
