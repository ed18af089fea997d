import pytest

from lab.host_tree import HostTree
from lab.shell import CHECKOUT


@pytest.fixture
def host(tmp_path):
    return HostTree(tmp_path / "host")


@pytest.fixture
def captures():
    directory = CHECKOUT.parent / "shared" / "captures"
    if not directory.is_dir():
        pytest.skip("the public captures are not in ../shared/captures")
    return directory
