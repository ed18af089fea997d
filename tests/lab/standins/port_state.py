"""Stands in for the kernel: copies each simulated port's state and P_Key table into its host's sysfs, a little late."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

STATES = {"Down": "1: DOWN", "Initialize": "2: INIT", "Armed": "3: ARMED", "Active": "4: ACTIVE"}


def ask(adapter, what):
    environment = {"SIM_HOST": adapter, "LD_PRELOAD": sys.argv[1]}
    argv = ["/usr/sbin/smpquery", "-D", what, "0", "1"]
    return subprocess.run(argv, env=environment, capture_output=True, text=True, check=False).stdout


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    scratch = path.parents[2] / "scratch"
    scratch.write_text(f"{text}\n")
    scratch.replace(path)


while True:
    for adapter, directory in json.loads(Path("/srv/trees/adapters.json").read_text()).items():
        state = re.search(r"LinkState:\.*(\w+)", ask(adapter, "portinfo"))
        for slot, pkey in enumerate(re.findall(r"0x[0-9a-f]{4}", ask(adapter, "pkeys"))[:8]):
            write(Path(directory, "pkeys", str(slot)), pkey)
        if state:
            write(Path(directory, "state"), STATES[state[1]])
    time.sleep(2)
