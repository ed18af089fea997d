"""`gpufabric apply`: set the rails up where site has not, and write nccl.conf and the files that follow it."""

from __future__ import annotations

import time
from argparse import Namespace
from functools import partial

from .. import managed_files, paths, writer
from ..checks.verdict import links_are_training
from ..checks.waivers import apply_waivers
from ..common import listed, printable
from ..fabric.plan import make_plan
from ..facts import Facts
from ..findings import Finding, finding, finding_ids
from ..jobs.files import JobFiles, job_files, mode_of
from ..lookups import is_current
from ..output import text
from ..probe.tree import Tree
from ..settings.variables import Settings
from ..state.backups import needs_backup
from .host import POLL_SECONDS, CommandResult, read_facts, read_settings
from .rails import RailSetup


def apply(options: Namespace) -> CommandResult:
    tree, settings = Tree(options.root), read_settings(options, paths.SETTINGS, paths.NETWORK_SETTINGS)
    setup = RailSetup(settings, partial(read_facts, options.root, settings, qos=True, gpu_health=False))
    deadline = time.monotonic() + (settings.rdma_link_timeout if options.wait is None else options.wait)
    while True:
        facts = setup.read()
        if tree.is_live and not facts["os"]["contained"]:
            facts = setup.run(facts)
        elif managed_files.ROCE_UNIT.path not in facts["files"]:
            facts.setdefault("qos", {})  # nothing has set it, and nothing will
        if time.monotonic() >= deadline or not links_are_training(facts, settings):
            break
        time.sleep(POLL_SECONDS)
    written, done = _write_conf(tree, facts, settings), list(dict.fromkeys(filter(None, setup.done)))
    said = "\n".join(map(printable, [*done, *(f"ERROR: {error}" for error in setup.errors)]))
    return CommandResult(
        written.good and not setup.errors,
        {**written.data, "rails": {"done": done, "errors": setup.errors}},
        text.paragraphs(said, written.text),
    )


def _write_conf(tree: Tree, facts: Facts, settings: Settings) -> CommandResult:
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
    written = _write(tree, facts, wanted)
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
    """Return the paths that were not right yet."""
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
