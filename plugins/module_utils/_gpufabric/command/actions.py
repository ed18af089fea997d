"""What each subcommand of `gpufabric` does."""

from __future__ import annotations

import contextlib
import secrets
import time
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from .. import paths, writer
from ..checks.tickets import with_ports
from ..checks.verdict import Verdict, is_running, links_are_training, verify
from ..checks.waivers import apply_waivers
from ..common import VERSION, InputError, listed
from ..documents import from_document, to_document
from ..fabric.plan import make_plan
from ..facts import Facts
from ..findings import Finding, finding, finding_ids
from ..jobs.files import JobFiles, job_files, mode_of
from ..lookups import is_current
from ..output import text
from ..output.metrics import metrics_text
from ..output.plan import describe_plan
from ..probe.host import probe
from ..probe.tree import Tree
from ..selftest.model import SelftestOutcome
from ..selftest.record import earlier_results, record_text, stack_of
from ..selftest.run import run_unless_busy
from ..selftest.targets import choose_targets, reason_not_to_test
from ..settings.nccl_keys import named_files
from ..settings.variables import Settings, normalise
from ..snapshot.masking import Mask
from ..snapshot.take import take_snapshot
from ..state.backups import needs_backup
from ..state.devices import HARDWARE
from ..state.readings import updated_readings

_POLL_SECONDS = 2


class CommandResult(NamedTuple):
    good: bool
    data: Mapping[str, object]
    text: str


def check(options: Namespace) -> CommandResult:
    facts, settings = _read(options, options.wait, to_verify=True)
    if options.forget_errors:
        _store_readings(options.root, facts, start_anew=True)
        facts, settings = _read(options, to_verify=True)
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
    facts, settings = _read(options, to_verify=True)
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
    fabric = make_plan(*_read(options))
    described = describe_plan(fabric)
    return CommandResult(
        described["safe"], {**described, "nccl_conf": fabric.conf}, text.plan_text(described, fabric.conf)
    )


def topology(options: Namespace) -> CommandResult:
    described = describe_plan(make_plan(*_read(options)))
    shown = text.matrix_text(described) or "There are no distances without both a GPU and an RDMA port."
    return CommandResult(True, {"gpus": described["gpus"], "ports": described["ports"]}, shown)


def snapshot(options: Namespace) -> CommandResult:
    taken = take_snapshot(*_read(options, to_verify=True))
    if options.mask:
        taken = Mask(secrets.token_bytes(32)).snapshot(taken)
    return CommandResult(True, taken, to_document(taken).rstrip())


def apply(options: Namespace) -> CommandResult:
    facts, settings = _read(options, options.wait)
    fabric, path = make_plan(facts, settings), settings.nccl_conf_path
    causes: list[Finding] = fabric.blockers
    if not causes and not fabric.ports:
        causes = [finding("no_rdma_device", "host", "/sys/class/infiniband lists no RDMA port.", "Check `lspci`.")]
    if causes:
        found = [cause.to_data() for cause in causes]
        kept = "stays as it is" if fabric.existing else "is not written"
        if fabric.existing and fabric.existing.is_profile:
            kept = "is still the image's profile, which is not known to suit this host"
        summary = f"No plan is safe, so {path} {kept}."
        return CommandResult(
            False, {"written": [], "findings": found}, text.paragraphs(text.findings_text(found), summary)
        )
    wanted = job_files(facts, fabric)
    written = _write(Tree(options.root), facts, wanted)
    summary = f"Wrote {listed(written)}." if written else f"{path} is right already."
    if wanted.delete:
        summary += f" Deleted {listed(wanted.delete)}."
    if wanted.blockers:
        summary += " The files of the other libraries and of containers stay as they are."
    noticed = apply_waivers(
        [*fabric.findings, *wanted.notes], settings.verify_ignore, settings.verify_waivers, fabric.ports
    )
    found = [item.to_data() for item in (*wanted.blockers, *noticed)]
    result = {"written": written, "deleted": wanted.delete, "findings": found}
    return CommandResult(
        not wanted.blockers and not finding_ids(found, "error"),
        result,
        text.paragraphs(text.findings_text(found), summary),
    )


def _write(tree: Tree, facts: Facts, wanted: JobFiles) -> list[str]:
    """Returns the paths that were not right yet."""
    written = [
        path
        for path, content in wanted.write.items()
        if not is_current(facts, path, content.encode(), mode_of(facts, path))
    ]
    for path in (*written, *wanted.delete):
        if path in wanted.backups:
            writer.back_up_beside(tree.root + tree.resolve(path))
        elif needs_backup(facts, path):
            writer.back_up(tree.root + tree.resolve(path), path, backups=tree.root + tree.resolve(paths.BACKUPS))
    for path in written:
        writer.replace(tree.root + tree.resolve(path), wanted.write[path], int(mode_of(facts, path), 8))
    for path in wanted.delete:
        writer.delete(tree.root + tree.resolve(path))
    return written


def has(options: Namespace) -> CommandResult:
    present = HARDWARE[options.hardware](probe(options.root, gpu_health=False, login_shell=False))
    return CommandResult(present, {options.hardware: present}, "yes" if present else "no")


def _read(options: Namespace, wait: int | None = 0, to_verify: bool = False) -> tuple[Facts, Settings]:
    """With `wait` None, links get the time that the settings allow. What only verifying needs is slow to read."""
    settings = replace(_settings(Tree(options.root)), rdma_accept_rails=getattr(options, "accept_rails", False))
    deadline = time.monotonic() + (settings.rdma_link_timeout if wait is None else wait)
    while True:
        facts = probe(
            options.root,
            nccl_conf=settings.nccl_conf_path,
            files=named_files(settings.nccl_settings),
            qos=to_verify and settings.roce_qos,
            gpu_health=to_verify,
        )
        if time.monotonic() >= deadline or not links_are_training(facts, settings):
            return facts, settings
        time.sleep(_POLL_SECONDS)


def _settings(tree: Tree) -> Settings:
    if not tree.exists(paths.SETTINGS):
        return Settings()
    try:
        variables = from_document(tree.data(paths.SETTINGS) or b"", "It").get("variables")
        if not isinstance(variables, dict):
            raise InputError("It has no mapping of `variables`.")
        return normalise(variables)
    except InputError as error:
        raise InputError(f"{paths.SETTINGS} cannot be used. {error} The host_command role writes it anew.") from error
