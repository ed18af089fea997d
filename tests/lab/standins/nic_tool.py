#!/usr/bin/python3
"""Stand-in for mlnx_qos, cma_roce_tos and mlxconfig, by the name that it is called by. It sets nothing on a NIC."""

import json
import sys
from pathlib import Path

tool, _, device, *words = Path(sys.argv[0]).name, *sys.argv[1:]
# QoS is lost at a reboot, and firmware settings are not.
file = Path("/var/tmp" if tool == "mlxconfig" else "/run", f"{tool}-{device}")
state = json.loads(file.read_text()) if file.exists() else {}
state.update(
    dict(word.split("=") for word in words if "=" in word) if tool == "mlxconfig" else zip(words[::2], words[1::2])
)
file.write_text(json.dumps(state))

if tool == "mlnx_qos":
    print(f"Priority trust state: {state.get('--trust', 'pcp')}\nPFC configuration:")
    print("\tenabled    ", state.get("--pfc", "0,0,0,0,0,0,0,0").replace(",", "   "))
elif tool == "mlxconfig":
    print("Configurations:       Default   Current   Next Boot")
    print(f"        NUM_OF_VFS    0         0         {state.get('NUM_OF_VFS', 0)}")
