"""The DKMS trees of OFED and the driver, whose names differ by distribution."""

from __future__ import annotations

import re

from ..common import Data, version_of
from .step import Step

_OFED = re.compile(r"mlnx-ofed-kernel|mlnx-ofa_kernel")
_DRIVER = re.compile(r"nvidia(-(current|tesla|srv|[0-9]+))*(-open)?")


def ofed_tree(facts: Data) -> Data | None:
    return _newest(facts, _OFED)


def driver_tree(facts: Data) -> Data | None:
    return _newest(facts, _DRIVER)


def build(step: Step, tree: Data | None, *, again: bool = False) -> None:
    """Build and install a tree for the target kernel, unless that is done."""
    if tree is None or (tree["installed"] and not again):
        return
    which = ("-m", tree["name"], "-v", tree["version"], "-k", step.host.kernel)
    if again:
        # `install --force` alone would reinstall the cached build.
        step.run(f"rebuild {tree['name']}", "dkms", "build", "--force", *which, disruptive=True)
    step.run(f"install {tree['name']} for {step.host.kernel}", "dkms", "install", "--force", *which, disruptive=True)


def build_failures(facts: Data) -> list[str]:
    return [
        f"DKMS could not build {tree['name']} {tree['version']} for {facts['kernel']['target']}: {tree['error']}\n"
        f"The whole log is {tree['log']}. Choose a version that supports this kernel."
        for tree in (ofed_tree(facts), driver_tree(facts))
        if tree and tree["error"] and (not tree["installed"] or tree["failed_kernel"] == facts["kernel"]["target"])
    ]


def _newest(facts: Data, name: re.Pattern[str]) -> Data | None:
    trees: list[Data] = [tree for tree in facts["dkms"] if name.fullmatch(tree["name"])]
    return max(trees, key=lambda tree: version_of(tree["version"]), default=None)
