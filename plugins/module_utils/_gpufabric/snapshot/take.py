"""A host's facts in a file, for a bug report or a plan on a laptop."""

from __future__ import annotations

from typing import TypedDict

from .. import paths
from ..common import Data
from ..facts import Facts, File
from ..settings.variables import FABRIC_VARIABLES, Settings, as_typed


class Snapshot(TypedDict):
    masked: bool
    variables: Data
    facts: Facts


def take_snapshot(facts: Facts, settings: Settings) -> Snapshot:
    # A runtime's file can hold the login of a registry or a proxy.
    files = {path: _without_secret(file) for path, file in facts["files"].items() if path not in paths.RUNTIME_CONFS}
    return {"masked": False, "variables": as_typed(settings, FABRIC_VARIABLES), "facts": {**facts, "files": files}}


def _without_secret(file: File) -> File:
    # The hash would let anyone guess at the password.
    return {**file, "sha256": None} if file["mode"] == "0600" or file.get("has_password") else file
