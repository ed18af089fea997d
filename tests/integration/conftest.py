import json
import os

import pytest

from lab import playbook
from lab.container import Container
from lab.fixtures import node, play  # noqa: F401


@pytest.fixture(scope="module")
def machine(request):
    """A bare container for the whole of a file. A file that needs a guest gives its own."""
    container = Container(f"gpufabric-{request.path.stem.removeprefix('test_')}")
    container.create()
    yield container
    container.destroy()


@pytest.fixture(scope="module")
def provisioned(machine, tmp_path_factory):
    playbook.play("site", machine.directory / "inventory.json", cwd=tmp_path_factory.mktemp("provisioned"))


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
