"""Stand-ins for libibverbs and libcuda, compiled for this machine."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from .shell import CHECKOUT, LAB, run

SOURCES = LAB / "standins/libraries"
_FILES = {"verbs": "libibverbs.so.1", "cuda": "libcuda.so.1", "hip": "libamdhip64.so.7", "sysfs": "sysfs.so"}
_SELFTEST = """
import json, sys
from plugins.module_utils._gpufabric.selftest.run import run
print(json.dumps(run(json.loads(sys.argv[1]), float(sys.argv[2]))))
"""


def _has_header():
    directories = ["/usr/include", *os.environ.get("CPATH", "").split(os.pathsep)]
    return any(Path(directory, "infiniband/verbs.h").exists() for directory in directories)


def require_compiler():
    if not (shutil.which("gcc") and _has_header()):
        pytest.skip("it needs gcc and libibverbs-dev, which `make lab-tools` installs")


def build(directory, *names):
    require_compiler()
    # NCCL asks for each symbol of libibverbs by its version.
    (directory / "versions").write_text("IBVERBS_1.1 { global: ibv_*; }; IBVERBS_1.12 { ibv_reg_dmabuf_mr; };")
    for name in names:
        versions = [f"-Wl,--version-script={directory / 'versions'}"] if name == "verbs" else []
        run("gcc", "-shared", "-fPIC", *versions, "-o", directory / _FILES[name], SOURCES / f"{name}.c")
    if "verbs" in names:
        (directory / "libibverbs.so").symlink_to(_FILES["verbs"])
    return directory


def environment(directory, host, **variables):
    """For a process that takes the libraries in `directory`, and its RDMA devices from a HostTree."""
    search = os.pathsep.join(filter(None, [str(directory), os.environ.get("LD_LIBRARY_PATH")]))
    lab = {"LD_LIBRARY_PATH": search, "LAB_ROOT": str(host.root), "LAB_LOG": str(host.root / "connections")}
    return {**os.environ, **lab, **variables}


def connections(host):
    """Each device that a queue pair was connected on, with its GID index, or -1 for none."""
    lines = (host.root / "connections").read_text().splitlines()
    return {(device, int(index)) for device, index in map(str.split, lines)}


def selftest(targets, variables, seconds=60):
    python = os.environ.get("GPUFABRIC_HOST_PYTHON", sys.executable)
    return json.loads(run(python, "-c", _SELFTEST, json.dumps(targets), str(seconds), env=variables, cwd=CHECKOUT))
