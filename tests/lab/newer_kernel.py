"""Debian 12's newer kernel series, to upgrade to. Its package is repacked with only the modules that a guest needs."""

import re
import tempfile
from pathlib import Path

from . import debian
from .image import prune_modules
from .shell import LAB, cached, run, write

_METAPACKAGES = ("linux-image-6.12-amd64", "linux-headers-6.12-amd64")


def offer(machine):
    """Give the host a source that has it. Returns its release."""
    directory = cached("newer-kernel", [LAB / "newer_kernel.py", LAB / "image.py"], _build)
    debian.add_source(machine, directory, "newer-kernel")
    return _release(directory)


def _release(directory):
    (package,) = directory.glob("linux-image-*.*.*-amd64_*.deb")
    return package.name.partition("_")[0].removeprefix("linux-image-")


def _build(directory):
    debian.download(directory, _METAPACKAGES)
    for package in list(directory.glob("linux-*.deb")):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "root")
            run("dpkg-deb", "--raw-extract", package, root)
            if package.name.startswith(_METAPACKAGES):
                _rename_to_the_usual(root)
            elif package.name.startswith("linux-image-"):
                _prune(root, _release(directory))
            # An emulated guest takes minutes over xz.
            run("dpkg-deb", "-Zgzip", "-z1", "--build", root, package)
    write(directory / "Packages", run("apt-ftparchive", "packages", ".", cwd=directory))


def _rename_to_the_usual(root):
    """The newer kernel then comes as an update, as it does on Ubuntu."""
    control = root / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^(Package: linux-\w+)-6\.12", r"\1", control.read_text()))


def _prune(root, release):
    base = root if (root / "lib").exists() else root / "usr"
    modules = base / "lib/modules" / release
    packaged = set(modules.glob("modules.*"))
    run("depmod", "--basedir", base, release)
    prune_modules(base, release)
    for index in set(modules.glob("modules.*")) - packaged:
        index.unlink()
