#!/usr/bin/python3
"""Stand-in for mstflint. An image is a line of its PSID and version, and a card is a file in $LAB_CARDS or /run/cards.

As the real one does, it burns an older or equal version when given --yes, and refuses a second burn without -ir.
"""

import argparse
import json
import os
import sys
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("-d")
parser.add_argument("-i")
parser.add_argument("-ir", action="store_true")
parser.add_argument("--yes", action="store_true")
parser.add_argument("command", choices=["query", "verify", "burn"])
given = parser.parse_args()


def fail(message):
    sys.exit(f"-E- {message}")


image = Path(given.i).read_text(errors="replace").split() if given.i else None
if image is not None and (len(image) != 2 or not image[0].startswith("MT_")):
    fail(f"Cannot open Image: {given.i}. Invalid Image signature.")
file = Path(os.environ.get("LAB_CARDS", "/run/cards"), given.d or "none")
if given.d and not file.exists():
    fail(f"Cannot open Device: {given.d}. No such file or directory. MFE_CR_ERROR")
card = json.loads(file.read_text()) if given.d else {"psid": image[0], "flash": image[1], "running": image[1]}

if given.command == "query":
    print(f"Image type:            FS4\nFW Version:            {card['flash']}")
    if card["running"] != card["flash"]:
        print(f"FW Version(Running):   {card['running']}")
    print(f"Product Version:       {card['flash']}\nPSID:                  {card['psid']}")
elif given.command == "burn":
    if not given.yes or card["psid"] != image[0]:
        fail("Aborted by user" if not given.yes else "PSID mismatch.")
    if card.get("is_broken") or (card["running"] != card["flash"] and not given.ir):
        fail("Burning FS4 image failed: Bad parameter")
    file.write_text(json.dumps({**card, "flash": image[1], "burns": card.get("burns", 0) + 1}))
    print("-I- To load new FW run mlxfwreset or reboot machine.")
