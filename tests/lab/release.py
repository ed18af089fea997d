"""The collection as operators have it: a release from the history, and the working tree once installed."""

import shutil

from . import playbook
from .shell import CHECKOUT, run

RELEASES = {"0.1.1": "c65d8ed040a3d8c034adff662db7f3e59baaf9f2", "0.2.0": "91933036810dc9eb5f8a35a23bef306cc0246dfe"}


def unpacked(directory, version="0.1.1"):
    """Returns the environment in which Ansible finds that release."""
    collection = directory / "released/ansible_collections/gpufabric/rdma"
    collection.mkdir(parents=True)
    run("git", "-C", CHECKOUT, "archive", f"--output={directory}/release.tar", RELEASES[version])
    run("tar", "-xf", directory / "release.tar", "-C", collection)
    return {"ANSIBLE_COLLECTIONS_PATH": str(directory / "released")}


def repository(directory):
    """A git repository that holds the working tree."""
    files = playbook.command("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).output
    for name in files.splitlines():
        if (CHECKOUT / name).exists():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, directory / name)
    git = ["git", "-c", "user.name=lab", "-c", "user.email=lab@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy"]):
        playbook.command(*git, *arguments, cwd=directory)
    return directory


def tarball(source, directory):
    playbook.command("ansible-galaxy", "collection", "build", source, cwd=directory)
    (built,) = directory.glob("*.tar.gz")
    return built


def installed(what, directory):
    """Returns the environment in which Ansible finds it. No server is asked for community.general."""
    env = {"ANSIBLE_COLLECTIONS_PATH": str(directory / "collections")}
    playbook.command("ansible-galaxy", "collection", "install", "--offline", "--no-deps", what, cwd=directory, env=env)
    return env
