import pytest

from lab import slurm


@pytest.fixture(scope="session")
def guests():
    with slurm.cluster(2) as both:
        yield both


@pytest.fixture
def play(guests, tmp_path):
    return slurm.player(guests, tmp_path)
