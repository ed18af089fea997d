"""`site` on a fleet that needs no change. Its hosts are names for one container."""

import json
import resource
import statistics
from contextlib import contextmanager

from .. import playbook
from ..container import Container
from ..converged import converged_image
from .fleets import peak_memory
from .timing import ROUNDS, as_installed, ratio, seconds


@contextmanager
def fleet_of_one_container(directory):
    """Yield a function that runs a playbook on that many hosts, and returns the controller's CPU and the output."""
    container, log = Container("gpufabric-speed"), directory / "host-cpu"
    env = {**as_installed(directory), "LAB_HOST_CPU_LOG": str(log)}

    def play(name, count):
        group = container.inventory()["gpu_nodes"]
        host = {**group["hosts"][container.name], "ansible_host": container.name}
        inventory = directory / "inventory.json"
        inventory.write_text(json.dumps({"gpu_nodes": {**group, "hosts": {f"gpu{n}": host for n in range(count)}}}))
        log.write_text("")
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run = playbook.play(name, inventory, cwd=directory, env=env)
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        assert run.count("changed") == 0, run.output
        return spent - sum(map(float, log.read_text().split())), run.output

    try:
        container.create(tag=converged_image())
        # The image has had no boot since it was provisioned, so the first run can find a service to start.
        playbook.play("site", container.directory / "inventory.json", cwd=directory, env=env)
        yield play
    finally:
        container.destroy()


def measure_converged(fleet):
    with fleet_of_one_container(fleet.directory) as play:
        rounds = [[play(name, 24) for name in ("site", "verify")] for _ in range(ROUNDS)]
    site, verify = (statistics.median(cpu for cpu, _ in runs) for runs in zip(*rounds))
    yield "converged site / verify, the controller's CPU, 24 hosts", ratio(site, verify), "1.3"
    yield "its console lines", len(rounds[-1][0][1].splitlines()), "150"


def measure_converged_scale(fleet):
    with fleet_of_one_container(fleet.directory) as play, peak_memory() as samples:
        before, many, after = (seconds(lambda count=count: play("site", count)) for count in (100, 1000, 100))
    yield "converged site, 1,000 hosts / 100", ratio(many, (before + after) / 2), "10.5"
    yield "the controller's peak memory, MiB", f"{max(samples):.0f}", "1024"
