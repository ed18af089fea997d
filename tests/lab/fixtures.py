"""Fixtures that Molecule's scenarios and the integration tests share. Each gives its own `machine`."""

import pytest

from . import playbook


@pytest.fixture(scope="module")
def node(machine):
    """The test host, for testinfra."""
    return machine.testinfra()


@pytest.fixture
def play(machine, tmp_path):
    def run(name, *options, **variables):
        return playbook.play(name, machine.directory / "inventory.json", *options, cwd=tmp_path, **variables)

    return run
