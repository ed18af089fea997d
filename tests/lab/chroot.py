"""The image playbook, run on a directory as an image pipeline would."""

import json
import shutil
from contextlib import contextmanager

from . import playbook
from .payload import mirror_variables, payload
from .shell import CACHE, CHECKOUT, run

# The mounts end with the namespace, which also has no network.
_IN_NAMESPACE = """
    mount -t proc proc "$0/proc" && mount --rbind /sys "$0/sys" && mount --rbind /dev "$0/dev" &&
    mount --bind -o ro "$1" "$0/srv/lab" && shift && exec "$@"
"""
MIRRORS = {"ofed_mirror": "file:///srv/lab/mirror/doca", "nvidia_driver_mirror": "file:///srv/lab/mirror/cuda"}


@contextmanager
def copy_of(system, name):
    """A throwaway directory like the image's, so far with only its `root`."""
    directory = CACHE / "guests" / name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    try:
        run("cp", "--archive", system / "root", directory / "root")
        yield directory
    finally:
        shutil.rmtree(directory)


def build(directory, cwd, inside=()):
    """`inside` is a command that runs the rest of its arguments."""
    root = directory / "root"
    variables = json.dumps({**mirror_variables(), **MIRRORS, "image_root": str(root)})
    return playbook.command(
        *[*inside, "unshare", "--mount", "--net", "sh", "-c", _IN_NAMESPACE, root, payload() / "tree"],
        *["ansible-playbook", "-i", CHECKOUT / "examples/image/chroot.ini", "gpufabric.rdma.image", "-e", variables],
        cwd=cwd,
    )


def make_disk(directory):
    run("mke2fs", "-q", "-t", "ext4", "-d", directory / "root", directory / "disk.raw", "8G")
