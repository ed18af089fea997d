import json
import os
from pathlib import Path

import pytest

from lab import playbook
from lab.container import Container
from lab.guest import Guest


@pytest.fixture(scope="session")
def machine():
    """The scenario's test host, as the lab knows it."""
    kind = {"vm": Guest, "container": Container}[os.environ["LAB_KIND"]]
    return kind(f"gpufabric-{os.environ['MOLECULE_SCENARIO_NAME']}")


@pytest.fixture(scope="session")
def node(machine):
    """The same host, for testinfra."""
    return machine.testinfra()


@pytest.fixture(scope="session")
def converged():
    """The directory in which the converge step left its output."""
    return Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])


@pytest.fixture
def play(machine, tmp_path):
    def run(name, *options, **variables):
        return playbook.play(name, machine.directory / "inventory.json", *options, cwd=tmp_path, **variables)

    return run


@pytest.fixture
def containers(tmp_path):
    """Makes further containers for one test. Returns them, and an inventory of them."""
    made = []

    def create(*names, sys_class=None, **host_variables):
        made.extend(Container(f"gpufabric-lab-{name}") for name in names)
        hosts = {}
        for name, container in zip(names, made):
            container.create((sys_class or {}).get(name))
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
