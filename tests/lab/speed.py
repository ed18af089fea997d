"""`python -m lab.speed [PART]...`: each measure beside its baseline, as a table."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from plugins.filter.judge_cabling import judge_cabling
from plugins.module_utils._gpufabric.probe.host import probe

from . import hosts, playbook
from .fleet import Fleet
from .guest import Guest
from .host_tree import LL, ROCE, v1_and_v2
from .infiniband import Fabric
from .shell import LAB, say
from .wiring import Wiring

ROUNDS = 3


def seconds(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def medians(*actions):
    """In turns, so that a slow spell hits each alike."""
    return [
        statistics.median(times) for times in zip(*([seconds(action) for action in actions] for _ in range(ROUNDS)))
    ]


def ratio(ours, theirs):
    return f"{ours / theirs:.2f} ({ours:.3g} s / {theirs:.3g} s)"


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
    verify, ping = seconds(lambda: fleet.play("verify")), seconds(lambda: fleet.tasks("    - ping:"))
    yield "verify / ping, 250 hosts", ratio(verify, ping), "3"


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


def measure_scale(fleet):
    samples, finished = [], threading.Event()

    def watch():
        while not finished.wait(2):
            samples.append(memory_of_descendants())

    threading.Thread(target=watch, daemon=True).start()
    # The short run is taken on both sides of the long one, as a shared machine's speed drifts.
    times = {100: [], 1000: []}
    for count in (100, 100, 1000, 100, 100):
        grow(fleet, count)
        times[count].append(seconds(lambda: fleet.play("verify")))
        say(f"{count} hosts: {times[count][-1]:.1f} s")
    finished.set()
    yield "verify, 1,000 hosts / 100", ratio(*times[1000], statistics.mean(times[100])), "11"
    yield "the controller's peak memory, MiB", f"{max(samples):.0f}", "2048"


def measure_vm(fleet):
    def play(name, *options):
        return playbook.play(name, guest.directory / "inventory.json", *options, cwd=fleet.directory)

    with Guest.running("gpufabric-speed") as guest:
        play("site")
        fresh, baseline = guest.boots() - 1, LAB / "baseline/six_steps.yml"
        guest.stop_caching_bytecode()  # a real host compiles each module anew
        play(baseline)
        yield "converged site / six-step role", ratio(*medians(lambda: play("site"), lambda: play(baseline))), "0.3"
        yield "converged site, module runs", play("site", "-vvv").module_runs, "1"
        yield "reboots, fresh / converged", f"{fresh} / {guest.boots() - 1 - fresh}", "1 / 0"


def measure_cabling(_fleet):
    times = []
    for count in (128, 1280):
        wiring = Wiring(count)
        wiring.swap("gpu03-2", "gpu03-5")
        with Fabric.running("speed", wiring) as fabric:
            text = fabric.ask("gpu01-0", "ibnetdiscover")
        assert len(judge_cabling(text)["findings"]) == 1
        times += medians(lambda text=text: judge_cabling(text))
    yield "judge_cabling, 10,240 ports / 1,024", ratio(*reversed(times)), "15"


PARTS = {
    "probe": measure_probe,
    "fleet": measure_fleet,
    "scale": measure_scale,
    "vm": measure_vm,
    "cabling": measure_cabling,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
    print("| Measure | Result | At most |\n|---|---|---|")
    for part in sys.argv[1:] or PARTS:
        say(f"measuring: {part}")
        with tempfile.TemporaryDirectory() as directory:
            for row in PARTS[part](Fleet(Path(directory))):
                print("| {} | {} | {} |".format(*row), flush=True)
