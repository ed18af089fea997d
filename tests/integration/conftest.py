import json
import os
from pathlib import Path

import pytest

from lab.container import Container
from lab.converged import converged_image
from lab.fixtures import node, play  # noqa: F401


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark each test by the slowest kind of host that it needs, so that `-m container` selects the quick ones."""
    for item in items:
        if hasattr(item.module, "Guest") or "guests" in item.fixturenames:
            item.add_marker("vm")
        elif item.path.is_relative_to(Path(__file__).parent):
            item.add_marker("container")


@pytest.fixture(scope="module")
def machine(request):
    """A container for the whole of a file: a bare one, unless the file is marked `converged`.

    A file that needs a guest gives its own.
    """
    container = Container(f"gpufabric-{request.path.stem.removeprefix('test_')}")
    container.create(tag=converged_image() if request.node.get_closest_marker("converged") else None)
    yield container
    container.destroy()


@pytest.fixture
def own_play(play, tmp_path):  # noqa: F811
    """Runs a play of the operator's own, given from its second key on."""

    def run(text, *options, **variables):
        (tmp_path / "own.yml").write_text(f"- hosts: all\n  gather_facts: false\n{text}")
        return play(tmp_path / "own.yml", *options, **variables)

    return run


@pytest.fixture
def containers(tmp_path):
    """Makes further containers for one test. Returns them, and an inventory of them."""
    made = []

    def create(*names, trees=None, **host_variables):
        made.extend(Container(f"gpufabric-{os.getpid()}-{name}") for name in names)
        hosts = {}
        for name, container in zip(names, made):
            container.create((trees or {}).get(name))
            group = container.inventory()["gpu_nodes"]
            hosts[name] = {
                **group["hosts"][container.name],
                "ansible_host": container.name,
                **host_variables.get(name, {}),
            }
        inventory = tmp_path / "inventory.json"
        inventory.write_text(json.dumps({"gpu_nodes": {"hosts": hosts, "vars": group["vars"]}}))
        return made, inventory

    yield create
    for container in made:
        container.destroy()
