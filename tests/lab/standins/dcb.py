#!/usr/bin/python3
"""Stand-in for iproute2's dcb on a Broadcom port whose firmware has two traffic classes. It sets nothing on a NIC."""

import json
import sys
from pathlib import Path

what, verb, _, device, *words = (word for word in sys.argv[1:] if not word.startswith("-"))
file = Path(sys.argv[0]).with_name(f"dcb-{device}")
if not file.exists():
    sys.exit("Attribute read: Operation not supported")
state = json.loads(file.read_text())
pairs = {}
for word in words:
    if ":" in word:
        pairs[next(reversed(pairs))].append(word.split(":"))
    else:
        pairs[word] = []

if verb == "show":
    print(json.dumps({key: value for key, value in state.get(what, {}).items() if value}))
elif what == "ets":
    if ["2", "strict"] in pairs["tc-tsa"]:
        sys.exit("Attribute write: Invalid argument")
    state["ets"] = pairs
elif what == "pfc":
    state["pfc"] = {"prio_pfc": [[str(priority), "on"] in pairs["prio-pfc"] for priority in range(8)]}
else:
    for kind, entries in pairs.items():
        table = state.setdefault("app", {}).setdefault(kind.replace("-", "_"), [])
        new = [list(map(int, entry)) for entry in entries]
        table[:] = [old for old in table if verb == "add" or old[0] not in dict(new)] + new
file.write_text(json.dumps(state))
