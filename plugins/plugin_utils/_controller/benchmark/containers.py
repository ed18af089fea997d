"""The command that runs nccl-tests from a container image."""

from __future__ import annotations

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.settings.variables import Settings
from .model import Endpoints

# By runtime, in the order of choice, the program that shows that a host has it.
PROGRAMS = {"pyxis": "enroot", "apptainer": "apptainer", "podman": "podman"}
_PODMAN = (
    "podman run --rm --log-driver=none --network=host --ipc=host --pid=host --env-host --security-opt=label=disable"
    " --device=/dev/infiniband --volume=/tmp:/tmp --volume=/etc/nccl.conf:/etc/nccl.conf:ro --entrypoint="
)
_AMD_DEVICES = ["--device=/dev/kfd", "--device=/dev/dri", "--group-add=keep-groups"]


def runtime_of(host: Endpoints, launcher: str, settings: Settings) -> str:
    wanted = list(PROGRAMS) if settings.benchmark_container == "auto" else [settings.benchmark_container]
    usable = [
        name for name in wanted if host["programs"].get(PROGRAMS[name]) and (name != "pyxis" or launcher == "srun")
    ]
    if not usable:
        raise InputError(
            f"benchmark_nccl_image needs {' or '.join(wanted)} on the hosts, and {host['hostname']} has none that works"
            f" with {launcher}. Install one, or unset benchmark_nccl_image. Pyxis works only with srun."
        )
    return usable[0]


def prefix(host: Endpoints, launcher: str, seconds: int, settings: Settings) -> list[str]:
    """Return the words between the launcher's own arguments and the program."""
    image, runtime = str(settings.benchmark_nccl_image), runtime_of(host, launcher, settings)
    is_amd = any(rail["gpu_is_amd"] for rail in host["rails"])
    if runtime == "pyxis":
        return [f"--container-image={image}", "--container-mounts=/etc/nccl.conf:/etc/nccl.conf:ro"]
    if runtime == "apptainer":
        return ["apptainer", "exec", "--rocm" if is_amd else "--nv", "--bind=/etc/nccl.conf", image]
    # A container outlives the podman command that is killed, so it gets a time limit of its own.
    gpus = _AMD_DEVICES if is_amd else ["--device=nvidia.com/gpu=all"]
    return [*_PODMAN.split(), f"--timeout={seconds}", *gpus, image]
