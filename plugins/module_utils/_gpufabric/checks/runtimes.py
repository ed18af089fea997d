"""Whether a runtime's containers would get the GPUs, the rails and enough locked memory."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import version_of
from ..facts import ContainerRuntime, Facts
from ..findings import SITE, Finding, error_if, finding
from ..settings.variables import Settings
from ..state.devices import nvidia_gpus
from .memlock import is_too_small

_DOCKER_KNOWS_CDI, _DOCKER_DEFAULTS_TO_CDI = (25,), (28, 2)


def check_runtimes(facts: Facts, settings: Settings) -> Iterator[Finding]:
    """Report container runtimes whose containers could not run a job.

    A runtime that is not in rdma_containers may run only services, so its faults are warnings.
    """
    for name, runtime in facts.get("container_runtimes", {}).items():
        is_listed = name in settings.rdma_containers
        faults = [*_no_gpu(name, facts), *(_docker_faults(runtime, facts, is_listed) if name == "docker" else ())]
        for message, remedy in faults:
            yield finding("container_unusable", name, message, remedy, error_if(is_listed))


def _no_gpu(name: str, facts: Facts) -> Iterator[tuple[str, str]]:
    toolkit = facts.get("container_toolkit")
    if toolkit is None or not nvidia_gpus(facts) or facts.get("job_needs", {}).get("driver_in_container"):
        return
    has_hook = "nvidia-container-runtime-hook" in toolkit["programs"]
    ways = {
        "docker": has_hook or toolkit["has_cdi_spec"],
        "podman": toolkit["has_cdi_spec"],
        "enroot": "nvidia-container-cli" in toolkit["programs"],
    }
    if not ways.get(name, True):
        lacking = (
            "has no CDI file of the GPUs" if "nvidia-ctk" in toolkit["programs"] and name != "enroot" else "is missing"
        )
        yield (
            f"Its containers get no GPU, as NVIDIA's container toolkit {lacking}.",
            f"Set container_toolkit_install=true, and run {SITE}.",
        )


def _docker_faults(docker: ContainerRuntime, facts: Facts, is_listed: bool) -> Iterator[tuple[str, str]]:
    remedy = (
        f"Run {SITE}. If your own daemon.json or unit has another value, correct that."
        if is_listed
        else f"Add docker to rdma_containers, and run {SITE}."
    )
    version = version_of(docker.get("version", ""))
    if is_listed and version and version < _DOCKER_KNOWS_CDI:
        yield f"Docker {version[0]} knows no CDI, so its containers get no rail.", "Upgrade to Docker 25 or newer."
    elif is_listed and not (
        docker.get("has_cdi")
        or (docker.get("has_cdi") is None and version >= _DOCKER_DEFAULTS_TO_CDI)
        or "feature" in docker.get("flags", ())
    ):
        yield "CDI is turned off in Docker, so its containers get no rail.", remedy
    if is_too_small(facts, docker.get("memlock")):
        yield (
            f"The locked-memory limit of its containers is {docker.get('memlock')}, and RDMA pins every buffer.",
            remedy,
        )
