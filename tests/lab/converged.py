"""The image of a container that the checkout's `site` has provisioned, so that a story need not do that first."""

import contextlib
import os

from . import playbook
from .container import Container
from .image import image
from .payload import payload
from .shell import CHECKOUT, cached, run, say

_REPOSITORY = "localhost/gpufabric-converged"


def converged_image():
    """Return its tag. It is built again whenever the collection, the lab's image or the stand-in packages change."""
    files = [path for part in ("playbooks", "plugins", "roles") for path in sorted((CHECKOUT / part).rglob("*.*"))]
    sources = [path for path in files if path.suffix != ".pyc"]
    return f"{_REPOSITORY}:{cached(f'converged-{image().name}-{payload().name}', sources, _build).name[-12:]}"


def _build(directory):
    say("provisioning a container, to keep as an image (about two minutes for each change of the collection)")
    container = Container(f"gpufabric-converged-{os.getpid()}")
    try:
        container.create()
        playbook.play("site", container.directory / "inventory.json", cwd=directory)
        run("podman", "commit", "--pause=false", container.name, f"{_REPOSITORY}:{directory.name[-12:]}")
    finally:
        container.destroy()
    for older in set(directory.parent.glob("converged-*/.complete")):
        with contextlib.suppress(RuntimeError):  # a container still runs from it
            run("podman", "rmi", f"{_REPOSITORY}:{older.parent.name[-12:]}")
            older.unlink()
