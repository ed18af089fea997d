import pytest

from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.benchmark.nccl_diagnosis import diagnose
from plugins.plugin_utils._controller.benchmark.nccl_run import judge_run
from plugins.plugin_utils._controller.parsers import nccl_log, nccl_tests, perftest


def log(*messages):
    levels = ["WARN" if message.startswith("Call to") else "INFO" for message in messages]
    return nccl_log.parse("".join(f"gpu01:7:9 [0] NCCL {level} {text}\r\n" for level, text in zip(levels, messages)))


@pytest.mark.parametrize(
    ("name", "busbw"),
    [
        ("azure-aks-ib.txt", 187.22),
        ("azure-aks-slow.txt", 3.15),
        ("deepops-slurm.txt", 191.05),
        ("gcp-a3ultra-h200.txt", 240.18),
        ("h100-pair-incomplete.log", 13.45),
        ("nebius-h200-2node.txt", 478.15),
        ("superbench-allreduce.log", 235.26),
        ("superbench-alltoall.log", 224.31),
        ("supermicro-b200-1node.txt", 389.23),
    ],
)
def test_every_nccl_tests_capture(captures, name, busbw):
    first = nccl_tests.parse((captures / "nccl-tests" / name).read_text())[0]
    assert first["busbw"] == busbw
    assert first["complete"]
    assert first["wrong"] == 0


@pytest.mark.parametrize(("name", "busbw"), [("fast.txt", 388.25), ("slow-old-columns.txt", 4.75)])
def test_nccl_tests_with_new_and_old_columns(samples, name, busbw):
    (run,) = nccl_tests.parse((samples / "nccl-tests" / name).read_text())
    assert run["results"][-1] == {"bytes": 2**33, "busbw": busbw, "in_place_busbw": busbw - 0.5}
    assert run["hosts"] == ["gpu01", "gpu02"]
    assert run["complete"]


@pytest.mark.parametrize(
    ("source", "name"), [("samples", "second-run-cut-off.txt"), ("captures", "h100-pair-incomplete.log")]
)
def test_a_run_that_broke_off_does_not_pass_on_an_earlier_ones_result(request, source, name):
    _, (fault,) = judge_run((request.getfixturevalue(source) / "nccl-tests" / name).read_text(), 1, None)
    assert "did not finish" in fault.message


@pytest.mark.parametrize(("name", "gbps"), [("gigabits.txt", 391.5), ("mebibytes.txt", 192.94)])
def test_perftest_in_either_unit(samples, name, gbps):
    parsed = perftest.parse((samples / "ib_write_bw" / name).read_text())
    assert parsed["gbps"] == pytest.approx(gbps, abs=0.01)
    assert parsed["device"] == "mlx5_2"
    assert parsed["mtu"] == 4096


def test_a_log_is_healthy_only_with_the_planned_rails(samples):
    parsed = nccl_log.parse((samples / "nccl-info/two-rails.txt").read_text())
    assert parsed["settings"] == {"NCCL_NET_GDR_LEVEL": "PIX"}
    assert parsed["gpudirect_channels"] == 2
    assert list(diagnose(parsed, ["mlx5_0", "mlx5_2"])) == []
    assert [item.id for item in diagnose(parsed, ["mlx5_0", "mlx5_1"])] == ["nccl_hca_mismatch"]


def test_an_mpi_that_srun_could_not_start_is_named_with_its_remedy():
    output = "*** An error occurred in MPI_Init_thread\n*** on a NULL communicator\n"
    _, (fault,) = judge_run(output, 0, None)
    assert "MPI could not start" in fault.message
    assert "--mpi=pmix" in fault.remedy


@pytest.mark.parametrize(
    ("name", "gbps"),
    [
        ("azure-aks-sweep.txt", 196.55),
        ("superbench-loopback-8M_size.log", 201.8),
        ("superbench-loopback-all_sizes.log", 194.96),
    ],
)
def test_every_perftest_capture(captures, name, gbps):
    assert perftest.parse((captures / "ib_write_bw" / name).read_text())["gbps"] == pytest.approx(gbps, abs=0.01)


def test_the_captured_log_is_healthy_until_held_against_eight_rails(captures):
    parsed = nccl_log.parse((captures / "nccl-info/dell-xe9680l-h200-roce.txt").read_text())
    assert parsed["networks"] == ["IBext"]
    assert parsed["channels"] == 64
    assert parsed["gpudirect_channels"] == 64
    assert parsed["settings"]["NCCL_NET_GDR_LEVEL"] == "PIX"
    assert list(diagnose(parsed)) == []
    assert {item.id for item in diagnose(parsed, [f"mlx5_{n}" for n in range(8)])} == {"nccl_hca_mismatch"}


def test_gid_mtu_queue_pairs_and_ece():
    parsed = log(
        "NET/IB: NCCL Dev 0 IbDev 0 Port 1 qpn 34 mtu 5 query_ece={supported=1} GID 3 (0/60200C0FFFF0000)",
        "NET/IB: NCCL Dev 1 IbDev 1 Port 1 qp_num 35 mtu 3 GID 0 (80FE/100000000000000)",
    )
    assert parsed["gids"] == [{"index": 3, "address": "192.0.2.6"}, {"index": 0, "address": "fe80::1"}]
    assert parsed["mtus"] == [1024, 4096]
    assert parsed["queue_pairs"] == 2
    assert parsed["ece"]
    assert [item.id for item in diagnose(parsed)] == ["gid_link_local", "mtu_mismatch"]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["NET/IB : No device found.", "Using network Socket"], "fell back to TCP"),
        (["Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0"], "Only 0 of 1"),
        (["NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129"], "Retries ran out"),
        (["NET/IB: Got completion with status=IBV_WC_LOC_PROT_ERR(4) opcode=X(12) vendor_err=81"], "ACS"),
        (["Got completion with status=5 opcode=0", "Got completion with status=12 opcode=0"], "Retries ran out"),
        (["Call to ibv_modify_qp failed with 22 Invalid argument, on dev mlx5_0:1"], "does not show which"),
        (["Call to ibv_modify_qp failed with error Connection timed out"], "cannot be reached"),
        (["Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory"], "Locked memory"),
    ],
)
def test_each_fault_gets_its_likely_cause(messages, expected):
    (found,) = diagnose(log(*messages))
    assert expected in found.message


def test_a_retry_is_no_error():
    assert not log("Call to ibv_modify_qp failed with 110 Connection timed out, retrying 1/34 after 100 msec")["errors"]


@pytest.mark.parametrize("parser", [nccl_log, nccl_tests, perftest])
@pytest.mark.parametrize("text", ["", "bash: no such command", None])
def test_foreign_text_is_refused(parser, text):
    with pytest.raises(InputError):
        parser.parse(text)
