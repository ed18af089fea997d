"""The evidence of an acceptance on a made-up fleet."""

import copy
import random
import tempfile

from plugins.module_utils._gpufabric.checks.selftest import GPU_MEMORY
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings
from plugins.plugin_utils._controller.acceptance.criteria import Evidence, descriptions
from plugins.plugin_utils._controller.acceptance.page import Acceptance
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, make_reports

from . import hosts, rounds
from .host_tree import HostTree
from .slow_fleet import PROGRAMS


def healthy_report():
    with tempfile.TemporaryDirectory() as directory:
        host = HostTree(directory)
        hosts.rails(host, hosts.gpu_switches(host))
        hosts.provision(host)
        (report,) = make_reports({"gpu0": HostOutcome(verify(probe(directory), Settings()))})
    for rail in report["summary"]["rails"]:
        rail["proven"] = GPU_MEMORY
    return {**report, "unchecked": []}


def evidence(count, **options):
    """`options` are those of `rounds.run`. Each result varies a little."""
    fleet = rounds.fleet(count, rails=8, planes=8, programs=PROGRAMS, perftest=["--report_gbits", "--use_cuda_bus_id"])
    ports = " ".join(f"[{number}]mlx5_{number}:1/RoCE" for number in range(8))
    log = f"gpu0:1:1 [0] NCCL INFO NET/IB : Using {ports} [RO]; OOB eth0:192.0.2.1<0>\n{rounds.nccl_output(385)}"
    options = {"nccl": log, "soak_seconds": 120, "noise": random.Random(0), **options}
    benchmarks, report = rounds.run(fleet, **options)[0], healthy_report()
    return {name: Evidence(None, {**copy.deepcopy(report), "host": name}, benchmarks[name], []) for name in fleet}


def acceptance(gathered):
    return Acceptance(gathered, descriptions(Settings(), 2))
