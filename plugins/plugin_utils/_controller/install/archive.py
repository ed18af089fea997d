"""The `gpufabric` command as one file: the hosts' package in a zip archive that Python runs."""

from __future__ import annotations

import functools
import io
import zipfile
from pathlib import Path

from ....module_utils._gpufabric import paths

_PACKAGE = Path(paths.__file__).resolve().parent
_MAIN = b"import sys\n\nfrom _gpufabric.command.main import main\n\nsys.exit(main())\n"


@functools.cache
def archive() -> bytes:
    """Return the program's bytes.

    Its entries are sorted, uncompressed and of one date, so equal sources give equal bytes.
    """
    sources = {path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes() for path in _PACKAGE.rglob("*.py")}
    file = io.BytesIO()
    file.write(f"#!/usr/bin/python3 -I\n# {paths.MARKER}.\n".encode())
    with zipfile.ZipFile(file, "w") as entries:
        for name, source in sorted({**sources, "__main__.py": _MAIN}.items()):
            entries.writestr(zipfile.ZipInfo(name), source)
    return file.getvalue()
