"""`site`, on a guest and on containers."""

import re
from collections import Counter

from .. import playbook, release
from ..container import Container
from ..guest import Guest
from ..shell import LAB, say
from .timing import medians, ratio


def measure_fresh(fleet):
    runs = {}
    for name, env in {"now": {}, "0.1.1": release.unpacked(fleet.directory)}.items():
        container = Container("gpufabric-speed")
        try:
            container.create()
            run = playbook.play("site", container.directory / "inventory.json", "-vvv", cwd=fleet.directory, env=env)
        finally:
            container.destroy()
        modules = Counter(re.findall(r"Using module file \S*/(\w+)\.py", run.output))
        say(f"{name}: {', '.join(f'{count} {module}' for module, count in modules.most_common())}")
        runs[name] = run.module_runs
    now, released = runs.values()
    yield "fresh site, module runs / release 0.1.1's", f"{now / released:.2f} ({now} / {released})", "0.5"


def measure_vm(fleet):
    def play(name, *options):
        return playbook.play(name, guest.directory / "inventory.json", *options, cwd=fleet.directory)

    with Guest.running("gpufabric-speed") as guest:
        play("site")
        fresh, baseline = guest.boots() - 1, LAB / "baseline/six_steps.yml"
        guest.stop_caching_bytecode()  # a real host compiles each module anew
        play(baseline)
        yield "converged site / six-step role", ratio(*medians(lambda: play("site"), lambda: play(baseline))), "0.2"
        yield "converged site, module runs", play("site", "-vvv").module_runs, "1"
        yield "reboots, fresh / converged", f"{fresh} / {guest.boots() - 1 - fresh}", "1 / 0"
