"""The subcommands of `gpufabric` that check or show the host."""

from __future__ import annotations

import contextlib
import secrets
import time
from argparse import Namespace

from .. import paths, writer
from ..checks.tickets import with_ports
from ..checks.verdict import Verdict, is_running, verify
from ..common import VERSION, InputError
from ..documents import to_document
from ..fabric.plan import make_plan
from ..facts import Facts
from ..findings import finding_ids
from ..output import text
from ..output.metrics import metrics_text
from ..output.plan import describe_plan
from ..probe.host import probe
from ..probe.tree import Tree
from ..selftest.model import SelftestOutcome
from ..selftest.record import earlier_results, record_text, stack_of
from ..selftest.run import run_unless_busy
from ..selftest.targets import choose_targets, reason_not_to_test
from ..snapshot.masking import Mask
from ..snapshot.take import take_snapshot
from ..state.devices import HARDWARE
from ..state.readings import updated_readings
from .host import CommandResult, read_host


def check(options: Namespace) -> CommandResult:
    facts, settings = read_host(options, options.wait, to_verify=True)
    if options.forget_errors:
        _store_readings(options.root, facts, start_anew=True)
        facts, settings = read_host(options, to_verify=True)
    verdict = verify(facts, settings)
    # Anyone may check. Without root the reading is not kept, and the next check counts from an earlier one.
    with contextlib.suppress(InputError):
        _store_readings(options.root, facts)
    if options.textfile:
        writer.replace(options.textfile, metrics_text(verdict, facts, time.time()))
    return _judged(facts, verdict, ("error", "warning") if options.strict else ("error",), options.brief)


def selftest(options: Namespace) -> CommandResult:
    if not Tree(options.root).is_live:
        raise InputError("The self-test needs the host itself, not a copy. Leave out --root.")
    facts, settings = read_host(options, to_verify=True)
    fabric = make_plan(facts, settings)
    reason = reason_not_to_test(facts, fabric) if is_running(facts, settings) else "this is a container or a chroot"
    if reason:
        tested: SelftestOutcome = {"skipped": reason, "results": []}
    else:
        targets = choose_targets(facts, fabric)
        tested = run_unless_busy(targets, settings)
        # Anyone may test, but only root keeps the outcome.
        with contextlib.suppress(InputError):
            if tested["results"]:
                record = record_text(stack_of(facts, targets), earlier_results(facts), targets, tested["results"])
                writer.replace(paths.SELFTEST_RECORD, record)
    verdict = verify(facts, settings, tested=tested)
    outcome = _judged(facts, verdict, ("error",))
    if outcome.good and "selftest_incomplete" in finding_ids(verdict["findings"], "warning"):
        shown = text.paragraphs(text.verdict_text(verdict), "NOT PROVEN")
        return CommandResult(False, {**outcome.data, "status": "not_proven"}, shown)
    return outcome


def _judged(facts: Facts, verdict: Verdict, failing: tuple[str, ...], brief: bool = False) -> CommandResult:
    causes = text.causes_text([item for item in verdict["findings"] if item["severity"] in failing])
    line = f"FAILED: {causes}" if causes else "PASSED"
    report = {
        "host": facts["hostname"],
        "status": "failed" if causes else "passed",
        "version": VERSION,
        "findings": with_ports(verdict["findings"], "", verdict["summary"]["rails"], {}),
        "summary": verdict["summary"],
        "unchecked": verdict["unchecked"],
    }
    return CommandResult(not causes, report, line if brief else text.paragraphs(text.verdict_text(verdict), line))


def _store_readings(root: str, facts: Facts, start_anew: bool = False) -> None:
    if content := updated_readings(facts, start_anew):
        tree = Tree(root)
        writer.replace(tree.root + tree.resolve(paths.COUNTER_RECORD), content)


def plan(options: Namespace) -> CommandResult:
    fabric = make_plan(*read_host(options))
    described = describe_plan(fabric)
    return CommandResult(
        described["safe"], {**described, "nccl_conf": fabric.conf}, text.plan_text(described, fabric.conf)
    )


def topology(options: Namespace) -> CommandResult:
    described = describe_plan(make_plan(*read_host(options)))
    shown = text.matrix_text(described) or "There are no distances without both a GPU and an RDMA port."
    return CommandResult(True, {"gpus": described["gpus"], "ports": described["ports"]}, shown)


def snapshot(options: Namespace) -> CommandResult:
    taken = take_snapshot(*read_host(options, to_verify=True))
    if options.mask:
        taken = Mask(secrets.token_bytes(32)).snapshot(taken)
    return CommandResult(True, taken, to_document(taken).rstrip())


def has(options: Namespace) -> CommandResult:
    present = HARDWARE[options.hardware](probe(options.root, gpu_health=False, login_shell=False))
    return CommandResult(present, {options.hardware: present}, "yes" if present else "no")
