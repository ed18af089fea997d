"""The output of `lsmod`, whole or through grep."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import Data
from .pasted import Pasted

_ROW = re.compile(r"([\w-]+)\s+([0-9]+)\s+(-?[0-9]+|-)(?:\s+([\w,-]*\w))?(?:\s*\[permanent\])?")


def parse(text: object) -> Data:
    pasted = Pasted("lsmod", text)
    modules = {}
    for line in pasted.lines:
        if line.text.split() == ["Module", "Size", "Used", "by"]:
            continue
        row = _ROW.fullmatch(line.text)
        if row is None:
            pasted.foreign(line)
        if row[1] in modules:
            pasted.repeated(line, row[1])
        modules[row[1]] = {
            "size": int(row[2]),
            "use_count": int(row[3]) if row[3].isdecimal() else None,
            "used_by": row[4].split(",") if row[4] else [],
        }
    return modules
