"""Compiles a DKMS package in a scratch directory, and installs nothing."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

from ..common import BUILD_ERROR
from .scratch import Scratch, SourceError, scratch

# /tmp can be small, or mounted without permission to execute. The real build will be here too.
_PARENT = "/var/lib"
# DOCA's own step after the build writes to /usr/src, where it would replace the running OFED's symbols.
_NO_SIDE_EFFECTS = '\nPOST_BUILD=""\nPOST_ADD=""\n'


def build_on_trial(manager: str, spec: str, kernels: list[str]) -> str | None:
    """Return why the package does not compile for one of the kernels, or None. Raises SourceError."""
    with tempfile.TemporaryDirectory(prefix="gpufabric-trial-", dir=_PARENT) as directory:
        root = Path(directory)
        with scratch(manager) as tool:
            _unpack(tool, spec, root)
        configurations = list(root.glob("usr/src/*/dkms.conf"))
        if not configurations:
            raise SourceError(f"{spec} holds no DKMS source")
        with configurations[0].open("a", encoding="utf-8") as file:
            file.write(_NO_SIDE_EFFECTS)
        name, version = re.split(r"-(?=[0-9])", configurations[0].parent.name, maxsplit=1)
        (root / "dkms").mkdir()
        trees = ["--dkmstree", f"{root}/dkms", "--sourcetree", f"{root}/usr/src"]
        for kernel in kernels:
            built = _run("dkms", "build", *trees, "-m", name, "-v", version, "-k", kernel)
            if built.returncode:
                log = root / "dkms" / name / version / "build/make.log"
                # An error of OFED's configure script never reaches the log.
                lines = (log.read_text(errors="replace") if log.exists() else "").splitlines()
                lines += built.stdout.splitlines()
                cause = next(filter(BUILD_ERROR.search, lines), " ".join(lines[-3:])).replace(f"{root}/", "")
                return f"{name} {version} does not compile for kernel {kernel}: {cause.strip()[:500]}"
    return None


def _unpack(tool: Scratch, spec: str, root: Path) -> None:
    """Download and unpack a package.

    The package manager checks the signature as it downloads.
    """
    if tool.manager == "apt":
        os.chdir(root)
        tool.output("apt-get", "-oAPT::Sandbox::User=root", "download", "--", spec)
        os.chdir("/")
        script = 'for file in "$0"/*.deb; do dpkg-deb --extract "$file" "$0" || exit; done'
    else:
        options = ["--assumeyes", "--allowerasing", "--downloadonly", f"--destdir={root}"]
        tool.output("dnf", *options, "install", spec)
        # The sources are in a package of their own, which comes as a dependency.
        script = 'for file in "$0"/mlnx-ofa_kernel-*.rpm; do rpm2archive - <"$file" | tar -xzC "$0" || exit; done'
    unpacked = _run("sh", "-c", script, str(root))
    if unpacked.returncode:
        raise SourceError(f"{spec} cannot be unpacked: {unpacked.stdout.strip()[-600:]}")


def _run(*argv: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(
        argv,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=environment,
        check=False,
    )
