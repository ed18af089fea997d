"""What must not stay in an image."""

from __future__ import annotations

from .. import paths
from . import repository
from .step import Step


def plan(step: Step) -> None:
    facts = step.host.facts
    for name in ("doca", "cuda"):
        logins = (facts["files"].get(path.format(name), {}) for path in (paths.APT_CREDENTIALS, paths.DNF_SOURCE))
        # Without its password the source would fail every later update.
        if any(file.get("mode") == "0600" for file in logins):
            repository.remove_source(step, name)
    keys = facts["signing_keys"]
    if keys["generated"]:
        step.run("delete the key that DKMS made", "rm", "--force", "--", *keys["generated"])
    step.notes += [f"Your own signing key {path} is in the image. Remove it before release." for path in keys["own"]]
