"""The variables of the benchmark role."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..declaration import variable
from ..values import boolean, choice, integer, text


@dataclass(frozen=True)
class BenchmarkVariables:
    benchmark_min_share: float | None = variable(
        None,
        values.number(0, 1),
        "The share of line rate that a result must reach. Unset, 0.95 for a rail and 0.8 for NCCL.",
    )
    benchmark_min_median_share: float = variable(
        0.9, values.number(0, 1), "The share of the fleet's median that a rail, or a pair of hosts, must reach."
    )
    benchmark_seconds: int = variable(10, integer(2, 600), "How long each transfer lasts.")
    benchmark_message_bytes: int = variable(
        1048576, integer(2, 2**30), "The size of each message in a transfer, in bytes."
    )
    benchmark_gpu_memory: bool = variable(
        True, boolean, "Whether to transfer between GPUs, where perftest was built with CUDA or ROCm."
    )
    benchmark_address: str | None = variable(
        None,
        values.ip_address,
        "Where peers reach this host by TCP to set up a test. Unset, its address on the default route.",
    )
    benchmark_port: int = variable(
        18515, integer(1024, 65500), "The first TCP port on which tests are set up. Each rail takes one more."
    )
    benchmark_nccl_test: str = variable(
        "all_reduce_perf", text, "The nccl-tests program, by name or path. It must be at the same place on every host."
    )
    benchmark_nccl_image: str | None = variable(
        None,
        values.matching(r"[\w/][^\s,]*", "an image's name or path"),
        "A container image that holds `benchmark_nccl_test`, named as the runtime wants it.",
    )
    benchmark_container: str = variable(
        "auto", choice("auto", "pyxis", "apptainer", "podman"), "The container runtime for `benchmark_nccl_image`."
    )
    benchmark_launcher: str = variable(
        "auto",
        choice("auto", "srun", "mpirun", "none"),
        "The launcher that starts nccl-tests. `none` leaves that test out.",
    )
    benchmark_launcher_arguments: tuple[str, ...] = variable(
        [], values.words, "A list of further arguments for the launcher, such as `--mpi=pmix`."
    )
    benchmark_min_busbw: float | None = variable(
        None,
        values.number(0, 100000),
        "The least bus bandwidth at the largest message, in GB/s. Unset, that share of a host's line rate.",
    )
    benchmark_soak_minutes: float | None = variable(
        None,
        values.number(0, 1440),
        "How long every rail carries traffic at the end. Unset, 10 in the accept playbook, and otherwise 0.",
    )
