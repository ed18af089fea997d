"""Programs that Debian lacks, fetched once into the cache."""

import shutil
import sys
import sysconfig
import tempfile

import pytest

from .shell import CHECKOUT, cached, run, say

# The part of community.general that the roles use.
_MODPROBE = [
    f"ansible_collections/community/general/{part}" for part in ("MANIFEST.json", "meta", "plugins/modules/modprobe.py")
]
_FOR_GUESTS = ["--quiet", "--python-version=3.11", "--only-binary=:all:"]


def from_conda_forge(*specs):
    """The directory that holds their commands. Without micromamba the test is skipped."""
    if not shutil.which("micromamba"):
        pytest.skip(f"micromamba is needed to fetch {', '.join(specs)} from conda-forge")

    def build(directory):
        say(f"fetching {', '.join(specs)}")
        run("micromamba", "create", "--yes", "--prefix", directory / "env", "--channel", "conda-forge", *specs)

    return cached("-".join(specs).replace("=", ""), [], build) / "env/bin"


def nccl():
    """The directory that holds NVIDIA's own build of libnccl.so.2."""
    return from_pypi("nccl") / "nvidia/nccl/lib"


def from_pypi(name):
    """The directory that holds the packages of that requirements file, built for a guest's Python."""
    requirements = CHECKOUT / f"requirements/{name}.txt"

    def build(target):
        say(f"fetching {name}")
        run(sys.executable, "-m", "pip", "install", *_FOR_GUESTS, "--no-deps", "--target", target, "-r", requirements)

    return cached(name, [requirements], build)


def install_ansible(machine):
    """With the collection. Returns what a shell there must run before it can use them."""
    collection = "/root/.ansible/collections/ansible_collections/gpufabric/rdma/"
    with tempfile.NamedTemporaryFile() as archive:
        ours = ["-C", CHECKOUT, "galaxy.yml", "meta", "playbooks", "plugins", "roles"]
        run("tar", "-cf", archive.name, *ours, "-C", _ansible().parent, f"{_ansible().name}/")
        run("tar", "-rf", archive.name, "--exclude=__pycache__", "-C", sysconfig.get_path("purelib"), *_MODPROBE)
        machine.upload(archive.name, "/opt/ansible.tar")
    machine.shell(
        f"mkdir -p {collection} && cd {collection} && tar -xf /opt/ansible.tar && mv ansible-* /opt/ansible &&"
        " mv ansible_collections /opt/ansible &&"
        " sed -i '1c#!/usr/bin/python3' /opt/ansible/bin/*"
    )
    return "export PYTHONPATH=/opt/ansible PATH=/opt/ansible/bin:$PATH LC_ALL=C.UTF-8"


def _ansible():
    requirements = CHECKOUT / "requirements/run.txt"
    options = [*_FOR_GUESTS, "--requirement", requirements]
    return cached(
        "ansible",
        [requirements],
        lambda target: run(sys.executable, "-m", "pip", "install", "--target", target, *options),
    )
