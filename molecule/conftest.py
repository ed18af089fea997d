import os
from pathlib import Path

import pytest

from lab.container import Container
from lab.fixtures import node, play  # noqa: F401
from lab.guest import Guest


@pytest.fixture(scope="session")
def machine():
    """The scenario's test host, as the lab knows it."""
    kind = {"vm": Guest, "container": Container}[os.environ["LAB_KIND"]]
    return kind(f"gpufabric-{os.environ['MOLECULE_SCENARIO_NAME']}")


@pytest.fixture(scope="session")
def converged():
    """The directory in which the converge step left its output."""
    return Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])
