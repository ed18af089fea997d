"""The `gpufabric` command as one file: this package in a zip archive that Python runs."""

from __future__ import annotations

import functools
import io
import zipfile
from pathlib import Path

from .. import paths

_PACKAGE = Path(__file__).resolve().parent.parent
_MAIN = b"import sys\n\nfrom _gpufabric.command.main import main\n\nsys.exit(main())\n"


@functools.cache
def archive() -> bytes:
    """The same sources give the same bytes: sorted, uncompressed, and all of one date."""
    sources = {path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes() for path in _PACKAGE.rglob("*.py")}
    file = io.BytesIO()
    file.write(f"#!/usr/bin/python3 -I\n# {paths.MARKER}.\n".encode())
    with zipfile.ZipFile(file, "w") as entries:
        for name, source in sorted({**sources, "__main__.py": _MAIN}.items()):
            entries.writestr(zipfile.ZipInfo(name), source)
    return file.getvalue()
