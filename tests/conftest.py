import pytest

from lab import shell
from lab.fleet import Fleet
from lab.host_tree import HostTree


@pytest.fixture
def host(tmp_path):
    return HostTree(tmp_path / "host")


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """The only directory in which the probe finds commands."""
    monkeypatch.setattr("plugins.module_utils._gpufabric.probe.tools._PATH", str(tmp_path))
    return tmp_path


@pytest.fixture
def captures():
    return shell.captures()


@pytest.fixture
def samples():
    return shell.CHECKOUT / "tests/samples"


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)
