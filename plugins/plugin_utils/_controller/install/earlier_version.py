"""The way back from an upgrade. Its record lasts from before the packages change until the new modules are built."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, TypedDict

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import listed
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.settings.variables import normalise
from ..work.host import Host
from ..work.step import Step


class _Record(TypedDict, total=False):
    variables: dict[str, str]


def keep(step: Step, path: str, variables: dict[str, str] | None) -> None:
    """`variables` would install what the host has now, if that works. An unfinished upgrade keeps its own record."""
    if path in step.host.facts["files"]:
        step.earlier_version = _describe(_recorded(step.host, path))
    elif variables:
        step.write(path, to_document({"variables": variables}))
        step.earlier_version = _describe(variables)


def restore(step: Step, path: str, plan: Callable[[Step], None]) -> None:
    """Plan the role with the recorded variables."""
    host = step.host
    if variables := _recorded(host, path):
        checked = normalise(variables)
        earlier = replace(host.settings, **{name: getattr(checked, name) for name in variables})
        step.host = replace(host, settings=earlier)
        plan(step)


def outcome(host: Host, restored: str) -> str:
    """What to add to the failure. `restored` describes the version that the run went back to, if it tried."""
    for path in paths.EARLIER_VERSIONS:
        if variables := _recorded(host, path):
            return f"The earlier version could not be restored. To go back, run site with {_describe(variables)}."
    return f"The earlier version was restored: {restored}." if restored else ""


def _recorded(host: Host, path: str) -> dict[str, str]:
    return host.stored(path, _Record).get("variables", {})


def _describe(variables: dict[str, str]) -> str:
    return listed(f"{name}={value}" for name, value in variables.items())
