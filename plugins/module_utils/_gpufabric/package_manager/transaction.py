"""What apt or dnf would do, if it were asked to install some packages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypedDict

from .. import paths
from .scratch import PlannedFiles, Scratch, SourceError, scratch


class Transaction(TypedDict):
    manager: str
    specs: list[str]
    allow_erasing: bool
    files: PlannedFiles


class Resolution(TypedDict):
    added: list[str]  # names; upgrades and downgrades are left out
    changed_versions: list[str]  # the upgrades and downgrades
    removed: list[str]
    error: str | None


def resolve(wanted: Transaction) -> Resolution:
    try:
        with scratch(wanted["manager"], wanted["files"]) as tool:
            if not wanted["specs"]:
                return {"added": [], "changed_versions": [], "removed": [], "error": None}
            if tool.manager == "apt":
                return _with_apt(tool, wanted["specs"])
            return _with_dnf(tool, wanted)
    except SourceError as error:
        return {"added": [], "changed_versions": [], "removed": [], "error": str(error)}


def _with_apt(tool: Scratch, specs: Sequence[str]) -> Resolution:
    done = tool.run("apt-get", "--simulate", "--yes", "--allow-downgrades", "install", "--", *specs)
    if done.returncode:
        unmet = done.stdout.partition("unmet dependencies:\n")[2]
        raise SourceError(one_line(f"apt-get failed: {unmet} {done.stderr}"))
    return {
        "added": re.findall(r"^Inst ([^\s:]+)\S* \(", done.stdout, re.MULTILINE),
        "changed_versions": re.findall(r"^Inst ([^\s:]+)\S* \[", done.stdout, re.MULTILINE),
        "removed": re.findall(r"^(?:Remv|Purg) ([^\s:]+)", done.stdout, re.MULTILINE),
        "error": None,
    }


def _with_dnf(tool: Scratch, wanted: Transaction) -> Resolution:
    options = [
        "--assumeno",
        "--nogpgcheck",  # nothing is installed, and dnf's complaint about a missing key would print a source's password
        # A planned module stream is not enabled yet, and a source of the operator's can have any id.
        f"--setopt={'*' if paths.DNF_STREAM in wanted['files'] else 'gpufabric-*'}.module_hotfixes=true",
        *(["--allowerasing"] if wanted["allow_erasing"] else []),
    ]
    done = tool.run("dnf", *options, "install", *wanted["specs"])
    if done.returncode and "Operation aborted" not in done.stderr:
        raise SourceError(one_line(f"dnf failed: {done.stderr}"))
    return {
        "added": dnf_rows(done.stdout, "Installing"),
        "changed_versions": dnf_rows(done.stdout, "(?:Upgrading|Downgrading)"),
        "removed": dnf_rows(done.stdout, "Removing"),
        "error": None,
    }


def dnf_rows(table: str, heading: str) -> list[str]:
    """Return the names under each heading that starts so.

    A row starts with one space, and its continuation with more.
    """
    sections = re.findall(rf"^{heading}.*:\n((?: .*\n)+)", table, re.MULTILINE)
    return re.findall(r"^ (\S+)", "".join(sections), re.MULTILINE)


def one_line(text: str) -> str:
    return " ".join(text.split())[:1500]
