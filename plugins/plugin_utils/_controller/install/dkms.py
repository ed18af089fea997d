"""The DKMS trees of OFED and the driver, whose names differ by distribution."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.facts import DkmsTree, Facts
from ..work.items import Build
from ..work.step import Step
from .platform import package_manager
from .version_order import version_key

_OFED = re.compile(r"mlnx-ofed-kernel|mlnx-ofa_kernel")
_DRIVER = re.compile(r"nvidia(-(current|tesla|srv|[0-9]+))*(-open)?")


def ofed_tree(facts: Facts) -> DkmsTree | None:
    return _newest(facts, _OFED)


def driver_tree(facts: Facts) -> DkmsTree | None:
    return _newest(facts, _DRIVER)


def build(step: Step, name: str, tree: DkmsTree | None, *, again: bool = False) -> None:
    """Build and install a tree for the target kernel, unless that is done."""
    if tree and (again or not tree["installed"]):
        step.add(Build(name, tree["name"], tree["version"], step.host.kernel, again), disruptive=True)


def build_failures(facts: Facts, upgrade: str | None = None) -> list[str]:
    """Those for the target kernel, and for the one that the host is being upgraded to."""
    target = facts["kernel"]["target"]
    failures = []
    for tree in filter(None, (ofed_tree(facts), driver_tree(facts))):
        kernel = upgrade if upgrade and tree["failed_kernel"] == upgrade else target
        if tree["error"] and (not tree["installed"] or tree["failed_kernel"] == kernel):
            failures.append(
                f"DKMS could not build {tree['name']} {tree['version']} for {kernel}: {tree['error']}\n"
                f"The whole log is {tree['log']}. Choose a version that supports this kernel."
            )
    return failures


def _newest(facts: Facts, name: re.Pattern[str]) -> DkmsTree | None:
    trees = [tree for tree in facts["dkms"] if name.fullmatch(tree["name"])]
    return max(trees, key=lambda tree: version_key(package_manager(facts), tree["version"]), default=None)
