"""Each reader and planner at ten times its usual input."""

import json

from plugins.filter.judge_cabling import judge_cabling
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings
from plugins.plugin_utils._controller.parsers import nccl_log, nccl_tests, perftest
from plugins.plugin_utils._controller.reports.page import page

from .. import hosts, rounds
from ..host_tree import ROCE
from ..infiniband import Fabric
from ..reports import fleet_reports
from ..shell import sample
from ..slow_fleet import SlowFleet
from ..wiring import Wiring
from .timing import medians, ratio

LINEAR = "15"


def tenfold(work, make, usual):
    small, large = make(usual), make(10 * usual)
    return ratio(*medians(lambda: work(large), lambda: work(small)))


def with_virtual_functions(host):
    """Returns a function from their number to the facts."""
    rail, *_ = hosts.hgx(host, ROCE)
    hosts.provision(host)
    virtual = host.nic("mlx5_vf", rail.bus, ROCE, device="101e", netdev="vf", pci={"beside": rail})
    host.link(f"{virtual.directory}/physfn", rail.directory)

    def make(count):
        facts = probe(str(host.root))
        (device,) = (device for device in facts["devices"] if device["name"] == "mlx5_vf")
        model = json.dumps([device, facts["pci"][virtual.address], facts["netdevs"]["vf"]])
        for number in range(count):
            address = f"0001:{number // 32:02x}:{number % 32:02x}.0"
            text = model.replace(virtual.address, address).replace('vf"', f'vf{number}"')
            device, facts["pci"][address], facts["netdevs"][f"vf{number}"] = json.loads(text)
            facts["devices"].append(device)
        return facts

    return make


def measure_inputs(fleet):
    log, table = sample("nccl-info/two-rails.txt"), sample("nccl-tests/fast.txt")
    bandwidth = sample("ib_write_bw/gigabits.txt")

    def with_every_rail_cut(nodes):
        rounds.run(nodes, cut={(name, rail["name"]) for name, node in nodes.items() for rail in node["rails"]})

    measures = {
        "an NCCL log, 120,000 lines / 12,000": (nccl_log.parse, lambda count: log * count, 2000),
        "nccl-tests, 2,000 runs / 200": (nccl_tests.parse, lambda count: table * count, 200),
        "perftest, 200,000 blank lines / 20,000": (perftest.parse, lambda count: bandwidth + "\n" * count, 20000),
        "verify, 2,000 VFs / 200": (
            lambda facts: verify(facts, Settings()),
            with_virtual_functions(fleet.add("a")),
            200,
        ),
        "benchmark with every rail cut, 640 hosts / 64": (with_every_rail_cut, rounds.fleet, 64),
        "report.html, 1,000 hosts / 100": (lambda reports: page(reports, {}, 0), fleet_reports, 100),
    }
    for name, measure in measures.items():
        yield name, tenfold(*measure), LINEAR


def measure_search(_fleet):
    for count in (1, 3, 10):
        rounds_taken, missed, wronged = [], 0, 0
        for seed in range(20):
            fleet = SlowFleet(1024, seed)
            slow = fleet.slow_down(count)
            found, taken = fleet.search()
            rounds_taken.append(taken)
            missed += len(slow - found.get("host_slow", set()))
            wronged += len(set().union(*found.values()) - slow)
        yield f"rounds to find {count} slow of 1,024 hosts, the most in 20 fleets", max(rounds_taken), "15"
        yield "slow hosts missed, and healthy hosts named", f"{missed} and {wronged}", "0"


def measure_cabling(_fleet):
    times = []
    for count in (128, 1280):
        wiring = Wiring(count)
        wiring.swap("gpu03-2", "gpu03-5")
        with Fabric.running("speed", wiring) as fabric:
            text = fabric.ask("gpu01-0", "ibnetdiscover")
        assert len(judge_cabling(text)["findings"]) == 1
        times += medians(lambda text=text: judge_cabling(text))
    yield "judge_cabling, 10,240 ports / 1,024", ratio(*reversed(times)), LINEAR
