"""The benchmark's NCCL round, with real launchers and a stand-in for nccl-tests."""

import json
import re

import pytest

from lab import slurm


@pytest.fixture(scope="module", autouse=True)
def _with_mpi(guests):
    slurm.add_mpi(guests)


@pytest.fixture
def benchmark(play, tmp_path):
    """Returns the first host's report, and the test's log."""

    def run(**variables):
        play("benchmark", **variables)
        output = tmp_path / "rdma-output"
        return json.loads((output / "left/benchmark.json").read_text()), (output / "nccl-tests.log").read_text()

    return run


def failure(report):
    (message,) = (item["message"] for item in report["findings"] if item["id"] == "nccl_test_failed")
    return message


@pytest.mark.parametrize(("launcher", "arguments"), [("auto", ["--mpi=pmix"]), ("mpirun", [])])
def test_a_rank_runs_for_each_gpu_of_each_host(benchmark, launcher, arguments):
    report, log = benchmark(benchmark_launcher=launcher, benchmark_launcher_arguments=arguments, benchmark_min_busbw=0)
    assert re.findall(r"on (\w+) device .*NCCL_DEBUG=INFO", log) == ["left", "left", "right", "right"]
    assert report["nccl_busbw"] > 0


def test_it_is_gated_on_a_share_of_line_rate(benchmark):
    report, _ = benchmark(benchmark_launcher="mpirun", fails=True)
    assert "Its bus bandwidth at 262144 bytes" in failure(report)


def test_ranks_that_srun_does_not_join_are_no_pass(benchmark):
    report, _ = benchmark(benchmark_min_busbw=0, fails=True)
    assert "--mpi=pmix" in str(report["findings"]), failure(report)
