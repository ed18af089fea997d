"""`python -m lab.speed [PART]...`: each measure beside its baseline, as a table."""

import sys
import tempfile
from pathlib import Path

from ..fleet import Fleet
from ..shell import say
from . import converged, fleets, inputs, provisioning

PARTS = {
    "probe": fleets.measure_probe,
    "fleet": fleets.measure_fleet,
    "scale": fleets.measure_scale,
    "mitogen": fleets.measure_mitogen,
    "fresh": provisioning.measure_fresh,
    "converged": converged.measure_converged,
    "converged_scale": converged.measure_converged_scale,
    "vm": provisioning.measure_vm,
    "inputs": inputs.measure_inputs,
    "search": inputs.measure_search,
    "cabling": inputs.measure_cabling,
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
