"""The command line of `gpufabric`."""

from __future__ import annotations

import argparse
import sys
from typing import Callable

from .. import paths
from ..common import VERSION, InputError
from ..documents import to_document
from ..state.devices import HARDWARE
from . import actions
from .apply import apply
from .host import CommandResult

_STATUS = "Exit status: 0 if all is well, 1 if the host is not, 2 if the command cannot be carried out."


def main(argv: list[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    try:
        outcome: CommandResult = options.action(options)
    except InputError as error:
        print(f"gpufabric: {error}", file=sys.stderr)
        return 2
    sys.stdout.write(to_document(outcome.data) if options.json else f"{outcome.text}\n")
    return 0 if outcome.good else 1


def _parser() -> argparse.ArgumentParser:
    description = f"Check this host's GPUDirect RDMA and keep its nccl.conf right, by the settings in {paths.SETTINGS}."
    parser = argparse.ArgumentParser(prog="gpufabric", description=description, epilog=_STATUS)
    parser.add_argument("--version", action="version", version=f"gpufabric {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def add(name: str, action: Callable[[argparse.Namespace], CommandResult], what: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=what, description=f"{what[0].upper()}{what[1:]}.", epilog=_STATUS)
        command.add_argument("--root", default="/", metavar="DIR", help="use this copy of a host in place of /")
        command.add_argument("--json", action="store_true", help="print JSON")
        command.set_defaults(action=action)
        return command

    check = add("check", actions.check, "verify the GPUs, links, modules and nccl.conf")
    check.add_argument("--brief", action="store_true", help="print one line, such as for a drain reason")
    check.add_argument("--strict", action="store_true", help="fail on warnings too")
    check.add_argument("--textfile", metavar="FILE", help="write metrics here, for node_exporter")
    check.add_argument("--wait", type=int, default=0, metavar="SECONDS", help="let links train for this long")
    check.add_argument("--forget-errors", action="store_true", help="count link and PCIe errors from now on")
    add("selftest", actions.selftest, "verify, and write to GPU memory through each rail of an idle host")
    add("plan", actions.plan, "show the choice of ports and the nccl.conf that follows")
    add("topology", actions.topology, "show the distance from each GPU to each port")
    snapshot = add("snapshot", actions.snapshot, "print the host's facts, for a bug report")
    snapshot.add_argument("--mask", action="store_true", help="replace host names, GUIDs and addresses")
    write = add("apply", apply, "set the rails up where site has not, and write nccl.conf if a plan is safe")
    write.add_argument("--wait", type=int, metavar="SECONDS", help="let links train (default: rdma_link_timeout)")
    write.add_argument("--accept-rails", action="store_true", help="forget rails and GPUs that are gone or changed")
    add("has", actions.has, "tell whether the host has some hardware").add_argument("hardware", choices=HARDWARE)
    return parser
