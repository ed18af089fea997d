"""See modules/rdma_benchmark.py."""

from __future__ import annotations

import math
import re
import time
from typing import ClassVar

from ..module_utils._gpufabric import processes
from ..module_utils._gpufabric.common import VERSION, Data, InputError, listed
from ..module_utils._gpufabric.documents import to_document
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.findings import finding
from ..module_utils._gpufabric.settings.variables import Settings, normalise
from ..module_utils._gpufabric.state.reboot import reboot_causes
from ..plugin_utils._action import Action, is_live
from ..plugin_utils._console import failures, say, show
from ..plugin_utils._controller.benchmark import containers, endpoints, soak
from ..plugin_utils._controller.benchmark.model import Endpoints, StoredResults
from ..plugin_utils._controller.benchmark.session import Session
from ..plugin_utils._controller.reports.benchmark import benchmark_text, search_text
from ..plugin_utils._controller.reports.failures import run_failure
from ..plugin_utils._controller.reports.terminal import DETAILED_HOSTS, findings_across
from ..plugin_utils._controller.work.host import Host

# About how long Ansible takes to start a job on as many hosts as it has forks.
_SECONDS_A_WAVE = 2
_SECONDS_TO_ANSWER = 60
_UNIQUE_ID = "/sys/bus/pci/devices/{}/unique_id"


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "hosts": {"type": "list", "elements": "str"},
        "session": {"type": "dict"},
        "soak_minutes": {"type": "float", "default": 0},
    }

    def act(self, options: Data) -> Data:
        if self._task.check_mode:
            return {"check_mode": True}
        settings = normalise(self.given(driver=False))
        if options["hosts"] is None:
            if not is_live(settings):
                raise InputError("A benchmark needs live hosts. Unset rdma_sysroot and rdma_snapshot.")
            facts = self.probe(settings, nic_settings=False)
            return {"endpoints": self._describe(facts, settings), "reboot_owed": listed(reboot_causes(facts).values())}
        described = self.registered(options["hosts"], "_benchmark_host")
        if options["session"]:
            session = Session(**options["session"])
        else:
            ready = {name: result["endpoints"] for name, result in described.items() if "endpoints" in result}
            minutes = (
                options["soak_minutes"] if settings.benchmark_soak_minutes is None else settings.benchmark_soak_minutes
            )
            idle = {name: host for name, host in ready.items() if not host["busy"]}
            session = Session(idle, soak_left=math.ceil(60 * minutes))
        last_round = self.registered(list(session.jobs), "_benchmark_result")
        session.advance({name: result.get("outcomes", []) for name, result in last_round.items()}, settings)
        if not session.jobs:
            return {"session": {"jobs": {}}, "failures": self._report(session, described, settings)}
        say(f"Benchmark: {session.describe_round()}")
        delay = len(session.jobs) // self.variables.get("ansible_forks", 5) * _SECONDS_A_WAVE
        work = processes.longest(max(map(len, session.jobs.values())), session.seconds)
        return {
            "session": vars(session),
            "rounds": soak.rounds_left(session.soak_left) if session.stage == "soak" else 1,
            "start": time.time() + delay,
            "timeout": int(delay + work + _SECONDS_TO_ANSWER),
        }

    def _describe(self, facts: Facts, settings: Settings) -> Endpoints:
        host = endpoints.describe(Host(facts, settings))
        wanted = ["ping", "srun", "mpirun", settings.benchmark_nccl_test, *containers.PROGRAMS.values()]
        amd_rails = [rail for rail in host["rails"] if rail["gpu_is_amd"]]
        commands = [["ib_write_bw", "--help"], *(["cat", _UNIQUE_ID.format(rail["gpu"])] for rail in amd_rails)]
        tools = self.call("rdma_traffic", {"jobs": [{"argv": argv} for argv in commands], "find": wanted})
        for rail, answer in zip(amd_rails, tools["outcomes"][1:]):
            rail["rocm_id"] = f"GPU-{answer['output'].strip()}" if answer["rc"] == 0 else None
        if not tools["programs"]["ping"] and any(rail["cidr"] for rail in host["rails"]):
            raise InputError("The host has no `ping`. Install iputils.")
        options = re.findall(r"^\s*(?:-\w, )?\s*(--[\w-]+)", tools["outcomes"][0]["output"], re.MULTILINE)
        if options and ":" in host["address"] and "--ipv6-addr" not in options:
            raise InputError(
                "Its perftest is older than 23.07, and cannot set a transfer up over IPv6. Upgrade perftest, or give"
                " benchmark_address an IPv4 address."
            )
        return {
            **host,
            "programs": tools["programs"],
            "perftest": [name for name in options if re.search("cuda|rocm|data_direct|gbits", name)],
        }

    def _report(self, session: Session, described: Data, settings: Settings) -> dict[str, str]:
        reports = session.reports(settings)
        for name in described.keys() - reports.keys():
            busy = described[name].get("endpoints", {}).get("busy")
            deferred = finding("deferred", "host", f"It was not measured: {busy}.", "Run again when it is idle.")
            cause = deferred if busy else run_failure(described[name])
            reports[name] = {
                "rails": [],
                "pings": [],
                "transfers": [],
                "nccl_busbw": None,
                "findings": [cause.to_data()],
            }
        reports.update(self.secrets.hidden_in(reports))
        with self.output().opened() as output:
            for name, report in reports.items():
                stored: StoredResults = {"host": name, "time": int(time.time()), **report}
                output.write(f"{output.folder_of(name)}/benchmark.json", to_document({**stored, "version": VERSION}))
            if session.nccl:
                output.write("nccl-tests.log", self.secrets.hidden_in(session.nccl["log"]))
            else:
                output.withdraw("nccl-tests.log")
        if len(reports) <= DETAILED_HOSTS:
            for name, report in reports.items():
                show(name, benchmark_text(name, report))
        findings = {name: report["findings"] for name, report in reports.items()}
        absent = f"Not run: it needs two hosts, and {settings.benchmark_nccl_test} with srun or mpirun on the first."
        show("NCCL", f"Bus bandwidth: {session.nccl['busbw'] or 0:g} GB/s" if session.nccl else absent)
        show("NCCL in groups", search_text(session.searched))
        say(f"\n{findings_across(findings)}")
        say(output.closing_text())
        return failures(findings)
