"""The newest kernel that the collection's hold keeps back, from the package lists that the host has already."""

from __future__ import annotations

import tempfile

from .. import paths
from ..common import natural_order
from ..facts import Facts
from ..lookups import text_of
from ..package_manager.kernels import kernels_on_offer
from . import tools
from .tools import ToolError
from .tree import Tree


def hold_manager(facts: Facts) -> str | None:
    """Return the package manager in which the collection holds the kernel, if it does."""
    if paths.KERNEL_PIN in facts["files"]:
        return "apt"
    return "dnf" if paths.KERNEL_LOCK in text_of(facts, paths.DNF_LOCKS) else None


def add_kernel_on_offer(tree: Tree, facts: Facts, manager: str) -> None:
    """Add the newest kernel that the package manager offers to the facts.

    The fact stays absent where the package manager gives no answer, as dnf does before it has a cache.
    """
    with tempfile.TemporaryDirectory() as logs:
        read_only = ["-oDir::Cache::pkgcache="] if manager == "apt" else ["--cacheonly", f"--setopt=logdir={logs}"]
        try:
            releases = kernels_on_offer(
                manager,
                facts["packages"],
                str(facts["kernel"]["target"]),
                lambda tool, *arguments: tools.run(tree, tool, *read_only, *arguments) or "",
            )
        except ToolError:
            return
    facts["kernel_on_offer"] = max(releases, key=natural_order, default=None)
