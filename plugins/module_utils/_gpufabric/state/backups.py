"""A file of ours may have been edited since, so it is copied before it is replaced or deleted."""

from __future__ import annotations

import fnmatch

from .. import paths
from ..facts import Facts

_MAY_HOLD_A_PASSWORD = [path.format("*") for path in (paths.APT_CREDENTIALS, paths.APT_PROXY, paths.DNF_SOURCE)]


def needs_backup(facts: Facts, path: str) -> bool:
    """Not so our records and our program, which nobody edits, nor a password, which must not outlive its file."""
    file = facts["files"].get(path)
    if file is None or path.startswith(paths.STATE) or path == paths.COMMAND:
        return False
    return not (file["mode"] == "0600" and any(fnmatch.fnmatch(path, pattern) for pattern in _MAY_HOLD_A_PASSWORD))
