"""What apt or dnf would remove along with some packages. No source is asked, so a dead mirror is no obstacle."""

from __future__ import annotations

import glob
import re
import subprocess
import tempfile
from typing import NamedTuple, TypedDict

from .. import paths
from .scratch import Scratch, SourceError
from .transaction import dnf_rows, one_line

_KERNEL = re.compile(r"linux-(image|modules)-(?!nvidia-[0-9]).*|kernel(-64k|-rt|-debug|-uek)*(-core|-modules.*)?")


class Removal(TypedDict):
    manager: str
    names: list[str]  # these must go
    unless_needed: list[str]  # these stay if other software needs them
    spared: list[str]  # these stay though nothing needs them any more


class RemovalOutcome(TypedDict):
    removed: list[str]  # with the dependencies that nothing else needs
    dependents: list[str]  # other software among them, which cannot stay without `names`
    kept: list[str]  # of `unless_needed`
    edited: list[str]  # the paths of the removed packages' configuration files that someone has changed
    error: str | None


class _Trial(NamedTuple):
    forced: set[str]
    unused: set[str]


def resolve_removal(wanted: Removal) -> RemovalOutcome:
    try:
        with tempfile.TemporaryDirectory() as directory:
            # apt refuses everything while two sources disagree about a repository's key.
            own_sources = dict.fromkeys(glob.glob(paths.APT_SOURCE.format("*")))
            return _resolve(Scratch(wanted["manager"], directory, own_sources), wanted)
    except SourceError as error:
        return {"removed": [], "dependents": [], "kept": [], "edited": [], "error": str(error)}


def _resolve(tool: Scratch, wanted: Removal) -> RemovalOutcome:
    installed, on_purpose = _installed(tool)
    names, optional = installed & set(wanted["names"]), installed & set(wanted["unless_needed"])
    others = (on_purpose | set(wanted["spared"])) - names - optional
    dependents = _try(tool, names).forced & others

    def is_needed(extra: set[str]) -> bool:
        try:
            return bool(_try(tool, names | extra).forced & (others - dependents))
        except SourceError:
            return True  # the system itself needs it

    kept = {name for name in optional if is_needed({name})} if is_needed(optional) else set()
    trial = _try(tool, names | (optional - kept))
    unused = {name for name in trial.unused - _unused_already(tool) if not _KERNEL.fullmatch(name)}
    unused -= set(wanted["spared"])
    removed = trial.forced | unused
    if _try(tool, removed).forced != removed:
        removed = trial.forced  # a spared package has come to need one of them
    return {
        "removed": sorted(removed),
        "dependents": sorted(dependents),
        "kept": sorted(kept),
        "edited": _edited_configuration(tool.manager, sorted(removed)),
        "error": None,
    }


def _edited_configuration(manager: str, names: list[str]) -> list[str]:
    if not names:
        return []
    # Both tools print a line for each file that differs, with a 5 for its content and a c for a configuration file.
    argv = ["dpkg", "--verify"] if manager == "apt" else ["rpm", "--verify", "--nodeps", "--noscripts"]
    done = subprocess.run([*argv, "--", *names], capture_output=True, text=True, errors="replace", check=False)
    return re.findall(r"^..5\S* +c (/.*)$", done.stdout, re.MULTILINE)


def _installed(tool: Scratch) -> tuple[set[str], set[str]]:
    """Return all names, and those that did not come as a dependency."""
    if tool.manager == "apt":
        on_purpose = set(re.findall(r"^[^\s:]+", tool.output("apt-mark", "showmanual"), re.MULTILINE))
        automatic = set(re.findall(r"^[^\s:]+", tool.output("apt-mark", "showauto"), re.MULTILINE))
        return on_purpose | automatic, on_purpose
    query = ["--quiet", "--disablerepo=*", "repoquery", "--queryformat=%{name}"]
    everything, on_purpose = (
        set(tool.output("dnf", *query, f"--{kind}").split()) for kind in ("installed", "userinstalled")
    )
    return everything, on_purpose


def _try(tool: Scratch, names: set[str]) -> _Trial:
    if not names:
        return _Trial(set(), set())
    if tool.manager == "apt":
        forced = _apt_removes(tool, "remove", "--", *sorted(names))
        return _Trial(forced, _apt_removes(tool, "autoremove", "--", *sorted(names)) - forced)
    options = ["--assumeno", "--disablerepo=*", "--setopt=clean_requirements_on_remove=true"]
    done = tool.run("dnf", *options, "remove", *sorted(names))
    if done.returncode and "Operation aborted" not in done.stderr:
        raise SourceError(one_line(f"dnf failed: {done.stderr}"))
    unused = set(dnf_rows(done.stdout, "Removing unused"))
    return _Trial(set(dnf_rows(done.stdout, "Removing")) - unused, unused)


def _unused_already(tool: Scratch) -> set[str]:
    """Return the packages that apt's autoremove would remove anyway."""
    return _apt_removes(tool, "autoremove") if tool.manager == "apt" else set()


def _apt_removes(tool: Scratch, *arguments: str) -> set[str]:
    # By default a package stays while any other merely suggests it.
    done = tool.run("apt-get", "--simulate", "--yes", "-oAPT::AutoRemove::SuggestsImportant=false", *arguments)
    if held := re.search(r"held packages will be changed:\n((?: .*\n)+)", done.stdout):
        raise SourceError(f"apt holds {one_line(held[1])}. `apt-mark unhold {one_line(held[1])}` lifts that.")
    if done.returncode:
        raise SourceError(one_line(f"apt-get failed: {done.stdout.partition('unmet dependencies:')[2]} {done.stderr}"))
    return set(re.findall(r"^(?:Remv|Purg) ([^\s:]+)", done.stdout, re.MULTILINE))
