"""`python -m lab create|destroy vm|container NAME`, and `python -m lab demo`."""

import argparse
import subprocess
import sys

from .container import Container
from .guest import Guest
from .shell import CHECKOUT, say

KINDS = {"vm": Guest, "container": Container}


def demo():
    with Guest.running("demo") as guest:
        say("running gpufabric.rdma.site; the GPUs, NICs and NVIDIA's packages are stand-ins")
        site = ["ansible-playbook", "-i", guest.directory / "inventory.json", "gpufabric.rdma.site"]
        output = f"rdma_output_dir={guest.directory / 'output'}"
        status = subprocess.run([*site, "-e", output], cwd=CHECKOUT, stdin=subprocess.DEVNULL, check=False).returncode
        if not status:
            print(f"--- /etc/nccl.conf on the guest ---\n{guest.shell('cat /etc/nccl.conf')}")
        print(f"Verdict: {'FAILED' if status else 'verified'}, after {guest.boots() - 1} reboot(s).")
        return status


def main():
    parser = argparse.ArgumentParser(prog="python -m lab")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo")
    for name in ("create", "destroy"):
        command = commands.add_parser(name)
        command.add_argument("kind", choices=KINDS)
        command.add_argument("name")
    arguments = parser.parse_args()
    if arguments.command == "demo":
        return demo()
    host = KINDS[arguments.kind](arguments.name)
    if arguments.command == "destroy":
        host.destroy()
    else:
        host.create()
        print(host.directory / "inventory.json")
    return 0


sys.exit(main())
