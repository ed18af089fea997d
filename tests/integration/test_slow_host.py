"""The search for a slow host on three guests, with the real Slurm and Open MPI, and a stand-in for nccl-tests."""

import json

import pytest

from lab import slurm


@pytest.fixture(scope="module")
def guests():
    with slurm.cluster(3) as three:
        slurm.add_mpi(three)
        three[1].shell("touch /etc/lab-slow")
        yield three


@pytest.mark.parametrize(("launcher", "arguments"), [("srun", ["--mpi=pmix"]), ("mpirun", [])])
def test_only_the_slow_host_is_named(guests, tmp_path, launcher, arguments):
    # The stand-in's 256 KiB must take less than about 10 seconds, and the slow host adds 20.
    limits = {"benchmark_min_busbw": 0.00004, "benchmark_min_median_share": 0}
    play = slurm.player(guests, tmp_path)
    print(
        play(
            "benchmark", benchmark_launcher=launcher, benchmark_launcher_arguments=arguments, fails=True, **limits
        ).output
    )
    reports = {
        name: json.loads((tmp_path / "rdma-output" / name / "benchmark.json").read_text()) for name in slurm.HOSTS
    }
    errors = {
        name: [item["id"] for item in own["findings"] if item["severity"] == "error"] for name, own in reports.items()
    }
    assert errors == {"left": [], "right": ["host_slow"], "third": []}
    assert [guest.shell("pgrep -f [a]ll_reduce_perf || true") for guest in guests] == [""] * 3
