"""One nccl-tests run across all hosts, started from the first."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._gpufabric.settings.variables import Settings
from .model import Hosts

TEST_ARGUMENTS = ("-b", "1G", "-f", "2", "-g", "1")
DEBUG = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,NET,ENV"}
TIMEOUT = 600


def command(hosts: Hosts, settings: Settings) -> list[str] | None:
    """The launcher's command line, or None if the first host lacks the test or a launcher."""
    first = next(iter(hosts.values()))
    wanted = ["srun", "mpirun"] if settings.benchmark_launcher == "auto" else [settings.benchmark_launcher]
    launcher = next((name for name in wanted if first["programs"].get(name)), None)
    program = first["programs"].get(settings.benchmark_nccl_test)
    slots = min(host["gpus"] for host in hosts.values())
    if not (launcher and program and slots):
        return None
    variables = [f"{name}={value}" for name, value in DEBUG.items()]
    if launcher == "srun":
        nodes = ",".join(host["node"] for host in hosts.values())
        # --immediate: it neither waits in the queue nor shares a node with a job.
        placing = [
            f"--nodelist={nodes}",
            f"--nodes={len(hosts)}",
            f"--ntasks-per-node={slots}",
            f"--gpus-per-node={slots}",
        ]
        start = ["env", *variables, "srun", "--exclusive", "--immediate=30", *placing]
    else:
        # --host splits at colons, so it takes no IPv6 address.
        names = (host["hostname"] if ":" in host["address"] else host["address"] for host in hosts.values())
        nodes = ",".join(f"{name}:{slots}" for name in names)
        start = ["mpirun", "--allow-run-as-root", "--host", nodes, "-np", str(slots * len(hosts)), "--bind-to", "none"]
        for variable in ["LD_LIBRARY_PATH", *variables]:
            start += ["-x", variable]
    return [*start, *settings.benchmark_launcher_arguments, program, *TEST_ARGUMENTS, "-e", "8G"]


def least_busbw(rates: Iterable[float], settings: Settings) -> float:
    """The lowest bus bandwidth that passes, in GB/s. `rates` has the sum of each host's rails, in Gb/s."""
    if settings.benchmark_min_busbw is not None:
        return settings.benchmark_min_busbw
    return settings.benchmark_min_share * min(rates) / 8
