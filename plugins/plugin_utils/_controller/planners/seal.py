"""What must not stay in an image."""

from __future__ import annotations

from ....module_utils._gpufabric.state.backups import has_password
from ..install import repository
from ..work.items import Command
from ..work.step import Step


def plan(step: Step) -> None:
    facts = step.host.facts
    for name in ("doca", "cuda", "epel", "toolkit"):
        # Without its password the source would fail every later update.
        if any(has_password(facts, pattern.format(name)) for pattern in repository.SOURCE_FILES):
            repository.remove_source(step, name)
    for path in facts["signing_keys"]["generated"]:
        step.add(Command("delete_key", "delete the key that DKMS made", ["rm", "--force", "--", path], subject=path))
    for path in facts["signing_keys"]["own"]:
        step.notes.append(f"Your own signing key {path} is in the image. Remove it before release.")
