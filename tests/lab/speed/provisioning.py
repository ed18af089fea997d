"""`site`, on a guest and on containers."""

import re
from collections import Counter

from .. import playbook
from ..container import Container
from ..guest import Guest
from ..shell import LAB, say
from .timing import as_installed, medians, ratio


def measure_fresh(fleet):
    container = Container("gpufabric-speed")
    try:
        container.create()
        inventory, env = container.directory / "inventory.json", as_installed(fleet.directory)
        run = playbook.play("site", inventory, "-vvv", cwd=fleet.directory, env=env)
    finally:
        container.destroy()
    modules = Counter(re.findall(r"Using module file \S*/(\w+)\.py", run.output))
    say(", ".join(f"{count} {module}" for module, count in modules.most_common()))
    yield "fresh site, module runs", run.module_runs, "45"
    yield (
        "its tasks, skipped ones included",
        len(re.findall(r"^(TASK|RUNNING HANDLER) ", run.output, re.MULTILINE)),
        "120",
    )


def measure_vm(fleet):
    env = as_installed(fleet.directory)

    def play(name, *options):
        return playbook.play(name, guest.directory / "inventory.json", *options, cwd=fleet.directory, env=env)

    with Guest.running("gpufabric-speed") as guest:
        play("site")
        fresh, baseline = guest.boots() - 1, LAB / "baseline/six_steps.yml"
        guest.stop_caching_bytecode()  # a real host compiles each module anew
        play(baseline)
        yield "converged site / six-step role", ratio(*medians(lambda: play("site"), lambda: play(baseline))), "0.15"
        yield "converged site, module runs", play("site", "-vvv").module_runs, "1"
        yield "reboots, fresh / converged", f"{fresh} / {guest.boots() - 1 - fresh}", "1 / 0"
