"""Programs that Debian lacks, fetched once into the cache."""

import shutil
import sys

import pytest

from .shell import CHECKOUT, cached, run, say


def from_conda_forge(*specs):
    """The directory that holds their commands. Without micromamba the test is skipped."""
    if not shutil.which("micromamba"):
        pytest.skip(f"micromamba is needed to fetch {', '.join(specs)} from conda-forge")

    def build(directory):
        say(f"fetching {', '.join(specs)}")
        run("micromamba", "create", "--yes", "--prefix", directory / "env", "--channel", "conda-forge", *specs)

    return cached("-".join(specs).replace("=", ""), [], build) / "env/bin"


def ansible_for_hosts():
    """A directory for PYTHONPATH, with ansible-core for the lab image's Python."""
    requirements = CHECKOUT / "requirements/run.txt"
    options = ["--quiet", "--python-version=3.11", "--only-binary=:all:", "--requirement", requirements]
    return cached(
        "ansible",
        [requirements],
        lambda target: run(sys.executable, "-m", "pip", "install", "--target", target, *options),
    )
