"""The copy of the nccl.conf or rccl.conf that the collection replaced."""

from __future__ import annotations

import glob
import hashlib
import time
from typing import Optional, TypedDict

from .. import paths
from ..records import unless_damaged
from .tree import Tree

_SLACK_SECONDS = 120  # the copy is made just before the first record of the rails


class _Stored(TypedDict):
    files: dict[str, Optional[str]]


def read_replaced(text: str | bytes | None) -> dict[str, str | None]:
    """Return the hash of each replaced file, or None where there was no file. Damage counts as no record."""
    record = unless_damaged(text or "", _Stored)
    return record["files"] if record else {}


def find_backup(tree: Tree, path: str) -> str | None:
    """Return the copy of the file that the collection replaced.

    Ansible names a copy PATH.PID.TIME~, and so did any older role of the operator's.
    """
    copies = [
        copy
        for original in (path, tree.resolve(path))
        for copy in tree.glob(f"{glob.escape(original)}.[0-9]*.????-??-??@??:??:??~")
        if paths.MARKER not in (tree.text(copy) or "")
    ]
    replaced = read_replaced(tree.data(paths.REPLACED_RECORD)) if copies else {}
    if path in replaced:
        copies = [copy for copy in copies if hashlib.sha256(tree.data(copy) or b"").hexdigest() == replaced[path]]
    elif copies:
        # Releases before 0.3 kept no record. Their copy cannot be older than the first of their files.
        arrived = min(map(tree.changed_at, [path, *tree.glob(f"{paths.STATE}/*.json")])) - _SLACK_SECONDS
        earliest = time.strftime("%Y-%m-%d@%H:%M:%S", time.localtime(max(arrived, 0)))
        copies = [copy for copy in copies if _time_of(copy) >= earliest]
    return max(copies, key=_time_of, default=None)


def _time_of(copy: str) -> str:
    return copy.rpartition(".")[2]
