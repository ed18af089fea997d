"""The options that the collection gives the nvidia module, compared with those that it runs with."""

from __future__ import annotations

import re

from .. import paths
from ..facts import Facts
from ..lookups import text_of


def awaiting_reboot(facts: Facts) -> list[str]:
    """Return the options that were written since the boot, and that the running driver does not show.

    The driver shows some options under another name or not at all. Each such option costs one reboot.
    """
    file = facts["files"].get(paths.DRIVER_OPTIONS)
    if (
        not file
        or "nvidia" not in facts["modules"]["loaded"]
        or file.get("changed_at", 0) <= facts["boot"].get("time", 0)
    ):
        return []
    written = re.findall(r'^options \S+ NVreg_(\w+)="(.*)"$', text_of(facts, paths.DRIVER_OPTIONS), re.MULTILINE)
    running = facts.get("driver_parameters", {})
    return list(dict.fromkeys(f"NVreg_{name}" for name, value in written if running.get(name) != _as_shown(value)))


def _as_shown(value: str) -> str:
    return str(int(value, 16)) if re.fullmatch(r"0[xX][0-9a-fA-F]+", value) else value
