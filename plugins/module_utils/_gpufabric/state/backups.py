"""A managed file may have been edited since, so it is copied before it is replaced or deleted."""

from __future__ import annotations

from .. import paths
from ..facts import Facts


def needs_backup(facts: Facts, path: str) -> bool:
    """Return whether to copy a file before changing it.

    Records, the program and files with a password are not copied.
    """
    is_never_edited = path.startswith(paths.STATE) or path == paths.COMMAND
    return path in facts["files"] and not is_never_edited and not has_password(facts, path)


def has_password(facts: Facts, path: str) -> bool:
    return path in facts["files"] and facts["files"][path].get("has_password", False)
