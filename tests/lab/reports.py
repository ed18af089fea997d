"""The reports of a made-up fleet with a few faults. `python -m lab.reports FILE` writes its page."""

import copy
import sys
import tempfile
import time
from pathlib import Path

from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, Stamp, make_reports
from plugins.plugin_utils._controller.reports.page import page

from . import hosts
from .host_tree import ROCE, HostTree
from .wiring import Wiring

FAULTS = {
    2: {"odd": {3: {"state": "down"}}},
    5: {"odd": {6: {"rate": 200}}},
    6: {"odd": {1: {"pci": {"current_link_width": 8}}}},
    7: {"mtu": 1500},
}
UNREACHABLE = 4


def _verdict(**options):
    with tempfile.TemporaryDirectory() as directory:
        host = HostTree(directory)
        hosts.hgx(host, ROCE, **options)
        hosts.working_stack(host)
        hosts.apply(host)
        return verify(probe(directory), Settings())


def _cable(verdicts):
    wiring = Wiring(len(verdicts))
    wiring.swap("gpu09-2", "gpu09-5")
    rails = (rail for verdict in verdicts for rail in verdict["summary"]["rails"])
    for rail, cable in zip(rails, wiring.cables()):
        rail["neighbour"] = {"switch": cable.switch, "name": cable.switch_name, "port": cable.port}


def fleet_reports(count, cabled=False, now=0):
    healthy = _verdict()
    verdicts = [_verdict(**FAULTS[number]) if number in FAULTS else copy.deepcopy(healthy) for number in range(count)]
    if cabled:
        _cable(verdicts)
    outcomes = [HostOutcome(verdict) for verdict in verdicts]
    outcomes[UNREACHABLE] = HostOutcome(failure={"host_unreachable": True, "msg": "Connection timed out."})
    names = (f"gpu{number + 1:0{len(str(count))}}" for number in range(count))
    return make_reports(dict(zip(names, outcomes)), stamp=Stamp("run", now))


if __name__ == "__main__":
    started = int(time.time())
    Path(sys.argv[1]).write_text(page(fleet_reports(10, cabled=True, now=started), {}, started))
