"""Logs and tables in the forms that people report. `expected.json` says what each result must hold."""

import contextlib
import importlib
import json
import re
import textwrap

import pytest
from ansible.errors import AnsibleFilterError

from lab.shell import CHECKOUT, sample
from plugins.filter.diagnose_nccl_log import diagnose_nccl_log
from plugins.filter.parse_nccl_tests import parse_nccl_tests

FOLDER = CHECKOUT / "tests/samples/field"
CASES = json.loads((FOLDER / "expected.json").read_text())


def holds(result, expected):
    """A mapping is a subset, each mapping of a list matches some element, and `$re` is a search."""
    if isinstance(expected, dict) and "$re" in expected:
        return bool(re.search(expected["$re"], result))
    if isinstance(expected, dict):
        return all(key in result and holds(result[key], value) for key, value in expected.items())
    if isinstance(expected, list) and expected and isinstance(expected[0], dict):
        return all(any(holds(item, wanted) for item in result) for wanted in expected)
    return result == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_gives_its_result(case):
    read = getattr(importlib.import_module(f"plugins.filter.{case['filter']}"), case["filter"])
    result = read((FOLDER / case["file"]).read_text())
    assert holds(result[0] if isinstance(result, list) else result, case["expect"]), result


def test_a_refused_queue_pair_is_not_blamed_on_the_gid():
    log = "gpu01:1:2 [0] misc/ibvwrap.cc:302 NCCL WARN Call to ibv_modify_qp failed with error Invalid argument"
    (found,) = diagnose_nccl_log(log)["findings"]
    assert "The log does not show which" in found["message"]
    assert "GID" not in found["message"]


HEALTHY = (FOLDER / "optional-call-in-healthy-job.txt").read_text()
RANK = "gpu07:3301:3360 [0]"


def found_in(log):
    return {item["id"]: item for item in diagnose_nccl_log(log)["findings"]}


@pytest.mark.parametrize(
    ("ending", "advice"),
    [
        (f"{RANK} misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer gpu08<4100>", "other"),
        (f"{RANK} misc/socket.cc:467 NCCL WARN socketStartConnect: Connect to 169.254.7.1<41> failed", "IFNAME"),
        (f"{RANK} misc/shmutils.cc:72 NCCL WARN Error: failed to extend /dev/shm/nccl-x to 9637892 bytes", "shm"),
        (f"{RANK} include/alloc.h:102 NCCL WARN Cuda failure 2 'out of memory'", "memory"),
        (f"{RANK} init.cc:943 NCCL WARN Duplicate GPU detected : rank 0 and rank 1 both on device 19000", "verify"),
        (f"{RANK} misc/ibvwrap.cc:212 NCCL WARN Call to ibv_reg_mr failed", "ulimit"),
        ("[rank0]:[E ProcessGroupNCCL.cpp:563] [Rank 0] Watchdog caught collective operation timeout", "other"),
        ("srun: error: gpu07: task 0: Segmentation fault", "verify"),
    ],
)
def test_a_job_that_died_is_not_clean(ending, advice):
    assert advice in found_in(f"{HEALTHY}{ending}\n")["nccl_error"]["remedy"]


@pytest.mark.parametrize(
    "warning",
    [
        'NCCL WARN Missing "iommu=pt" from kernel command line which can lead to system instability or hang!',
        "NCCL WARN NUMA auto balancing enabled which can lead to variability in the RCCL performance!",
        "NCCL WARN NET/IB : mlx5_0:1 Got async event : client reregistration",
        "NCCL WARN Cannot initialize CollNet, using point-to-point network instead",
    ],
)
def test_a_warning_that_a_job_survives_is_no_error(warning):
    assert found_in(f"{HEALTHY}{RANK} init.cc:1 {warning}\n") == {}


def test_an_unknown_warning_is_an_error_only_for_a_process_that_did_not_go_on():
    warning = "net.cc:9 NCCL WARN NET/OFI aws-ofi-nccl initialization failed\n"
    assert found_in(f"{RANK} {warning}{HEALTHY}") == {}
    assert "nccl_error" in found_in(f"gpu07:3302:3361 [1] {warning}{HEALTHY}")


def test_ports_with_a_rail_and_a_plane_are_read():
    log = f"{RANK} NCCL INFO NET/IB : Using [0]mlx5_0:1:0:0/RoCE [1]mlx5_1:1::1/RoCE [RO]; OOB eno1:192.0.2.17<0>"
    assert diagnose_nccl_log(log)["hcas"] == {"gpu07": ["mlx5_0:1", "mlx5_1:1"]}


def test_a_channel_with_a_flush_mode_and_no_gpudirect_is_counted():
    assert "gpudirect_unused" in found_in(
        HEALTHY.replace("[receive] via NET/IB/0/GDRDMA", "[receive] via NET/IB/0/flush=no")
    )


@contextlib.contextmanager
def unless_refused_as_wrapped():
    try:
        yield
    except AnsibleFilterError as error:
        if not re.search("wrapped|cut off", str(error)):
            raise


def narrowed(text, width):
    lines = text.splitlines()
    yield "\n".join(line[:width] for line in lines)
    yield "\n".join(line[start : start + width] for line in lines for start in range(0, len(line), width))
    yield "\n".join(textwrap.fill(line, width) for line in lines)


@pytest.mark.parametrize("log", [HEALTHY, sample("nccl-info/two-rails.txt")], ids=["short", "long"])
def test_a_wrapped_or_cut_log_gives_the_same_findings_or_says_so(log):
    expected = found_in(log)
    for width in range(60, 140):
        for text in narrowed(log, width):
            with unless_refused_as_wrapped():
                assert found_in(text) == expected, text


def test_a_wrapped_or_cut_table_gives_the_same_rows_or_says_so():
    table = sample("nccl-tests/fast.txt")
    for width in range(60, 140):
        for text in narrowed(table, width):
            with unless_refused_as_wrapped():
                assert parse_nccl_tests(text)[0]["results"] == parse_nccl_tests(table)[0]["results"], text


@pytest.mark.parametrize(
    "result", [HEALTHY, {"stdout": HEALTHY}, HEALTHY.splitlines(), {"stdout": HEALTHY, "lines": HEALTHY.splitlines()}]
)
def test_text_from_json_is_named_as_such(result):
    with pytest.raises(AnsibleFilterError, match="copied from JSON"):
        diagnose_nccl_log(json.dumps(result, indent=4))


def test_long_lines_that_happen_to_end_together_are_no_margin():
    lines = [f"{RANK} NCCL INFO {kind} {'x' * (190 - len(kind))}\n" for kind in ("ncclCommInitRank", "Init")]
    assert found_in(HEALTHY + "".join(lines)) == {}
