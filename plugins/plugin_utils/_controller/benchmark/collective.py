"""A run of nccl-tests across some hosts. The first host of the benchmark starts each."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._gpufabric.settings.variables import Settings
from . import containers
from .capacity import host_capacity
from .model import Endpoints, Hosts

TEST_ARGUMENTS = ("-b", "1G", "-f", "2", "-g", "1")
ENVIRONMENT = {
    "NCCL_DEBUG": "INFO",
    "NCCL_DEBUG_SUBSYS": "INIT,NET,ENV",
    "NCCL_DEBUG_FILE": "",  # or one from nccl.conf would take the log away
    "NCCL_MNNVL_ENABLE": "0",  # or the hosts of one NVLink domain would not use the fabric
}
# Open MPI's own traffic goes by TCP, as UCX has been reported to crash on a rail that is in a VRF.
MPI_OFF_THE_RAILS = {"pml": "ob1", "btl": "self,tcp", "coll_ucc_enable": "0", "coll_hcoll_enable": "0"}
TIMEOUT = 600
_USUAL_SHARE = 0.8  # a collective loses more than a single transfer does


def command(first: Endpoints, hosts: Hosts, settings: Settings, *, is_brief: bool = False) -> list[str] | None:
    """Return the launcher's command line, or None if the first host lacks the test or a launcher.

    A brief run has only the largest message and no log, as a round can have hundreds of them.
    """
    wanted = ["srun", "mpirun"] if settings.benchmark_launcher == "auto" else [settings.benchmark_launcher]
    launcher = next((name for name in wanted if first["programs"].get(name)), None)
    test = settings.benchmark_nccl_test
    program = test if settings.benchmark_nccl_image else first["programs"].get(test)
    slots = min(host["gpus"] for host in hosts.values())
    if not (launcher and program and slots):
        return None
    environment = {**ENVIRONMENT, "NCCL_DEBUG": "WARN"} if is_brief else ENVIRONMENT
    variables = [f"{name}={value}" for name, value in environment.items()]
    mpi = _mpi_variables(hosts)
    if launcher == "srun":
        nodes = ",".join(host["node"] for host in hosts.values())
        # --immediate: it neither waits in the queue nor shares a node with a job.
        placing = [
            f"--nodelist={nodes}",
            f"--nodes={len(hosts)}",
            f"--ntasks-per-node={slots}",
            f"--gpus-per-node={slots}",
        ]
        start = ["env", *variables, *mpi, "srun", "--exclusive", "--immediate=30", *placing]
    else:
        # --host splits at colons, so it takes no IPv6 address.
        names = (host["hostname"] if ":" in host["address"] else host["address"] for host in hosts.values())
        nodes = ",".join(f"{name}:{slots}" for name in names)
        start = ["env", *mpi] if mpi else []
        start += ["mpirun", "--allow-run-as-root", "--host", nodes, "-np", str(slots * len(hosts)), "--bind-to", "none"]
        for variable in ["LD_LIBRARY_PATH", *variables]:
            start += ["-x", variable]
    container = containers.prefix(first, launcher, TIMEOUT, settings) if settings.benchmark_nccl_image else []
    sizes = ["-b", "8G", "-g", "1"] if is_brief else TEST_ARGUMENTS
    return [*start, *settings.benchmark_launcher_arguments, *container, program, *sizes, "-e", "8G"]


def _mpi_variables(hosts: Hosts) -> list[str]:
    """Return MPI's settings as variables, which give way to the operator's own `--mca`."""
    if not any(rail["in_vrf"] for host in hosts.values() for rail in host["rails"]):
        return []
    parameters = dict(MPI_OFF_THE_RAILS)
    interfaces = {host["interface"] for host in hosts.values()}
    if None not in interfaces:
        parameters["btl_tcp_if_include"] = parameters["oob_tcp_if_include"] = ",".join(sorted(map(str, interfaces)))
    return [f"OMPI_MCA_{name}={value}" for name, value in parameters.items()]


def capacity_of(hosts: Iterable[Endpoints]) -> float:
    """Return what the weakest of these hosts can carry, in Gb/s."""
    return min(host_capacity([rail["rate"] or 0 for rail in host["rails"]], host["gpu_limit"]) for host in hosts)


def nccl_share(settings: Settings) -> float:
    return _USUAL_SHARE if settings.benchmark_min_share is None else settings.benchmark_min_share


def least_busbw(capacity: float, settings: Settings) -> float:
    """Return the lowest bus bandwidth that passes, in GB/s, for a capacity in Gb/s."""
    if settings.benchmark_min_busbw is not None:
        return settings.benchmark_min_busbw
    return nccl_share(settings) * capacity / 8
