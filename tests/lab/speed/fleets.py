"""The probe and `verify`, on host trees."""

import json
import statistics
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

from plugins.module_utils._gpufabric.probe.host import probe

from .. import hosts, programs
from ..host_tree import LL, ROCE, v1_and_v2
from ..shell import say
from .timing import as_installed, medians, ratio, seconds


def measure_probe(fleet):
    host = fleet.add("node")
    for number, switch in enumerate((hosts.gpu_switches(host) * 3)[:20]):
        table = v1_and_v2(LL, f"192.0.2.{number + 1}")
        host.nic(f"mlx5_{number}", switch, ROCE, gids=table + [None] * (254 - len(table)))
    tasks = ["ping: {}", "gpufabric.rdma.rdma_facts: {root: '{{ rdma_sysroot }}'}"]
    ping, facts, idle = medians(
        *(lambda task=task: fleet.tasks(f"    - {task}\n" * 10) for task in tasks),
        lambda: fleet.tasks("    - meta: noop"),
    )
    yield "rdma_facts / ping, 20 devices of 255 slots", ratio((facts - idle) / 10, (ping - idle) / 10), "2"
    yield "its facts, KiB", f"{len(json.dumps(probe(str(host.root)))) / 1024:.0f}", "64"


def grow(fleet, count):
    """That many hosts on one tree."""
    if not fleet.hosts:
        host = fleet.add("gpu0")
        hosts.hgx(host, ROCE)
        hosts.working_stack(host)
        hosts.apply(host)
    fleet.hosts = {f"gpu{number}": fleet.hosts["gpu0"] for number in range(count)}


def measure_fleet(fleet):
    grow(fleet, 1)
    yield "verify, module runs a host", fleet.play("verify", "-vvv").module_runs, "2"
    grow(fleet, 250)
    env = as_installed(fleet.directory)
    verify, ping = seconds(lambda: fleet.play("verify", env=env)), seconds(lambda: fleet.tasks("    - ping:", env=env))
    yield "verify / ping, 250 hosts", ratio(verify, ping), "1.3"


def measure_mitogen(fleet):
    grow(fleet, 50)
    strategies = programs.from_pypi("mitogen") / "ansible_mitogen/plugins/strategy"
    env = {"ANSIBLE_STRATEGY_PLUGINS": str(strategies), "ANSIBLE_STRATEGY": "mitogen_linear"}
    env["ANSIBLE_DEPRECATION_WARNINGS"] = "false"  # Ansible means to drop strategies of third parties
    times = medians(lambda: fleet.play("verify", env=env), lambda: fleet.play("verify"))
    yield "verify with Mitogen / without, 50 hosts", ratio(*times), ""


def memory_of_descendants():
    """In MiB, with shared pages counted once."""
    parents = dict(
        line.split() for line in subprocess.check_output(["ps", "-eo", "pid=,ppid="], text=True).splitlines()
    )
    family, total = {Path("/proc/self").resolve().name}, 0
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
        for pid in children:
            try:
                total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0])
            except (OSError, IndexError):
                continue  # it has ended
    return total / 1024


@contextmanager
def peak_memory():
    """Yield a list that gets a sample every two seconds."""
    samples, finished = [], threading.Event()

    def watch():
        while not finished.wait(2):
            samples.append(memory_of_descendants())

    threading.Thread(target=watch, daemon=True).start()
    yield samples
    finished.set()


def measure_scale(fleet):
    # The short run is taken on both sides of the long one, as a shared machine's speed drifts.
    times = {100: [], 1000: []}
    with peak_memory() as samples:
        for count in (100, 100, 1000, 100, 100):
            grow(fleet, count)
            times[count].append(seconds(lambda: fleet.play("verify")))
            say(f"{count} hosts: {times[count][-1]:.1f} s")
    yield "verify, 1,000 hosts / 100", ratio(*times[1000], statistics.mean(times[100])), "10.5"
    yield "the controller's peak memory, MiB", f"{max(samples):.0f}", "2048"
