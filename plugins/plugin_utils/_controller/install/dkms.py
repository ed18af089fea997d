"""The DKMS trees of OFED and the driver, whose names differ by distribution."""

from __future__ import annotations

import re

from ....module_utils._gpufabric import managed_files
from ....module_utils._gpufabric.facts import DkmsTree, Facts
from ....module_utils._gpufabric.paths import DKMS_STATE
from ..work.items import Build
from ..work.step import Step
from .platform import package_manager
from .version_order import version_key

_FULL_BELOW_MIB = 16
_OFED = re.compile(r"mlnx-ofed-kernel|mlnx-ofa_kernel")
_DRIVER = re.compile(r"nvidia(-(current|tesla|srv|[0-9]+))*(-open)?")


def ofed_tree(facts: Facts) -> DkmsTree | None:
    return _newest(facts, _OFED)


def driver_tree(facts: Facts) -> DkmsTree | None:
    return _newest(facts, _DRIVER)


def amdgpu_tree(facts: Facts) -> DkmsTree | None:
    return tree_named(facts, "amdgpu")


def tree_named(facts: Facts, name: str) -> DkmsTree | None:
    return _newest(facts, re.compile(re.escape(name)))


def build(step: Step, name: str, tree: DkmsTree | None, *, again: bool = False) -> None:
    """Build and install a tree for the target kernel, unless that is done."""
    if tree and (again or not tree["installed"]):
        step.add(Build(name, tree["name"], tree["version"], step.host.kernel, again), disruptive=True)


def build_failures(facts: Facts, upgrade: str | None = None, *, with_storage: bool = False) -> list[str]:
    """Return the failed builds for the target kernel, and for the one that the host is being upgraded to."""
    target = facts["kernel"]["target"]
    failures = []
    of_storage = [tree for tree in facts["dkms"] if with_storage and tree["name"] in managed_files.AFTER_OFED]
    for tree in filter(None, (ofed_tree(facts), driver_tree(facts), amdgpu_tree(facts), *of_storage)):
        kernel = tree["failed_kernel"] if upgrade in (tree["failed_kernel"], "latest") and upgrade else target
        if tree["error"] and (not tree["installed"] or tree["failed_kernel"] == kernel):
            failures.append(
                f"DKMS could not build {tree['name']} {tree['version']} for {kernel or target}: {tree['error']}\n"
                f"The whole log is {tree['log']}. {_remedy(facts, tree)}"
            )
    return failures


def _remedy(facts: Facts, tree: DkmsTree) -> str:
    if "No space left" in str(tree["error"]) or facts["free_mib"].get(DKMS_STATE, _FULL_BELOW_MIB) < _FULL_BELOW_MIB:
        return f"The disk is full. Free some space; `df -h {DKMS_STATE} /tmp` shows how much there is."
    variables = "amd_driver_version" if tree["name"] == "amdgpu" else "ofed_version or nvidia_driver_version"
    return f"Choose a version that supports this kernel, with {variables}."


def _newest(facts: Facts, name: re.Pattern[str]) -> DkmsTree | None:
    trees = [tree for tree in facts["dkms"] if name.fullmatch(tree["name"])]
    return max(trees, key=lambda tree: version_key(package_manager(facts), tree["version"]), default=None)
