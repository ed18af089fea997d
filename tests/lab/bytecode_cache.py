"""Runs in a test host, at the start of each Python: it keeps the bytecode of what is imported from a zip file.

Ansible sends each module as a zip of sources. Compiling them anew costs a real host a moment, and an emulator seconds.
"""

import marshal
import os
import zipimport
import zlib

_DIRECTORY = os.environ.get("LAB_BYTECODE", "/var/cache/lab-bytecode")
_compile = zipimport._compile_source


def _compile_once(pathname, source):
    path = f"{_DIRECTORY}/{len(source)}-{zlib.crc32(source)}-{zlib.adler32(source)}"
    if os.path.exists(path):
        with open(path, "rb") as file:
            return marshal.loads(file.read())
    code = _compile(pathname, source)
    with open(f"{path}.{os.getpid()}", "wb") as file:
        file.write(marshal.dumps(code))
    os.rename(file.name, path)
    return code


if os.access(_DIRECTORY, os.W_OK):
    zipimport._compile_source = _compile_once
