import pytest

from lab.shell import LAB


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bytecode")
    (directory / "sitecustomize.py").symlink_to(LAB / "bytecode_cache.py")
    return directory


@pytest.fixture(autouse=True)
def _keep_bytecode(bytecode, monkeypatch):
    """Have the local hosts compile each of Ansible's modules once, as the guests do."""
    monkeypatch.setenv("PYTHONPATH", str(bytecode))
    monkeypatch.setenv("LAB_BYTECODE", str(bytecode))
