"""The self-test, against stand-ins for libibverbs and libcuda."""

import ctypes

import pytest

from lab import hosts, libraries
from lab.actions import Controller
from lab.host_tree import IB, ROCE
from lab.shell import run
from lab.steps import step, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.selftest import run as runner
from plugins.module_utils._gpufabric.selftest import verbs, verbs_types
from plugins.module_utils._gpufabric.selftest.record import earlier_results, record_text, stack_of
from plugins.module_utils._gpufabric.selftest.targets import choose_targets, untested
from plugins.module_utils._gpufabric.settings.variables import Settings
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, make_reports
from plugins.plugin_utils._controller.reports.page import page

# Where the header puts these within a union.
UNION_MEMBERS = {"remote_addr": "wr.rdma.remote_addr", "ibv_send_wr.rkey": "wr.rdma.rkey"}


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    return libraries.build(tmp_path_factory.mktemp("libraries"), "verbs", "cuda")


def build(host, layer=ROCE, count=1, **options):
    hosts.rails(host, hosts.gpu_switches(host, count), layer, **options)
    hosts.provision(host)


def targets(host):
    return choose_targets(probe(str(host.root)), hosts.plan(host))


def with_selftest(host, directory, fault="", seconds=60):
    variables = libraries.environment(directory, host, LAB_MOVES_DATA="1", LAB_FAULT=fault)
    outcome = {"skipped": None, "results": libraries.selftest(targets(host), variables, seconds)}
    return verify(probe(str(host.root)), Settings(), tested=outcome)


def proven(verdict):
    return [rail["proven"] for rail in verdict["summary"]["rails"]]


def test_each_structure_and_constant_is_as_in_the_header(tmp_path):
    libraries.require_compiler()
    claims = [f"IBV_{name} == {value}" for name, value in verbs.CONSTANTS.items()]
    structures = [kind for kind in vars(verbs_types).values() if hasattr(kind, "_fields_")]
    for kind in structures:
        struct = kind.__doc__
        for name, _ in kind._fields_:
            member = UNION_MEMBERS.get(name) or UNION_MEMBERS.get(f"{struct.split()[1]}.{name}", name)
            if not name.startswith("_"):
                claims.append(f"offsetof({struct}, {member}) == {getattr(kind, name).offset}")
        if kind.__name__ not in ("Operations", "Context", "MemoryRegion", "QueuePair"):
            claims.append(f"sizeof({struct}) <= {ctypes.sizeof(kind)}")
    assert len(structures) == 13
    lines = ["#include <infiniband/verbs.h>", *(f'_Static_assert({claim}, "{claim}");' for claim in claims)]
    (tmp_path / "layout.c").write_text("\n".join(lines))
    assert run("gcc", "-fsyntax-only", tmp_path / "layout.c") == ""


@pytest.mark.parametrize(("layer", "index"), [(ROCE, 3), (IB, -1)])
def test_each_rail_is_proven_with_its_own_gpu_and_gid(host, standins, layer, index):
    build(host, layer, count=2)
    assert [target["gpu"] for target in targets(host)] == hosts.plan(host).topology.gpus
    verdict = with_selftest(host, standins)
    assert verdict["findings"] == []
    assert proven(verdict) == ["GPU memory"] * 2
    assert libraries.connections(host) == {("mlx5_0", index), ("mlx5_1", index)}
    assert "GPU memory: mlx5_0:1, mlx5_1:1" in page(make_reports({"node": HostOutcome(verdict)}), {}, 0)


@pytest.mark.parametrize(
    ("fault", "said", "cause"),
    [
        ("no_peermem no_dmabuf", "through peermem failed at ibv_reg_mr: EFAULT", "nvidia_peermem"),
        ("protection", "ibv_poll_cq: local protection error", "ACS"),
        ("lost", "other bytes arrived", "IOMMU"),
        ("not_ready", "cuInit: CUDA_ERROR_SYSTEM_NOT_READY", "Fabric manager"),
        ("crash", "ibv_post_send: it crashed with SIGSEGV", "dmesg"),
        ("hang", "ibv_poll_cq: it did not return in time", "hangs"),
    ],
)
def test_a_failure_names_the_rail_the_gpu_the_call_and_the_cause(host, standins, fault, said, cause):
    build(host)
    verdict = with_selftest(host, standins, fault, seconds=4 if fault == "hang" else 60)
    first = verdict["findings"][0]
    assert (first["id"], first["subject"]) == ("selftest_failed", "mlx5_0:1")
    assert targets(host)[0]["gpu"] in first["message"]
    assert said in first["message"]
    assert cause in first["remedy"]
    assert proven(verdict) == ["host memory only"]


@pytest.mark.parametrize(
    ("fault", "expected", "reached"),
    [
        ("no_dmabuf", [], "GPU memory"),
        ("no_peermem", ["selftest_incomplete"], "GPU memory"),
        ("no_gpudirect", ["selftest_incomplete"], "host memory only"),
    ],
)
def test_what_cannot_be_tried_is_no_error_and_no_proof(host, standins, fault, expected, reached):
    build(host)
    verdict = with_selftest(host, standins, fault)
    assert [item["id"] for item in verdict["findings"]] == expected
    assert proven(verdict) == [reached]


def test_a_rail_that_is_down_proves_nothing(host, standins):
    build(host, count=2, odd={1: {"state": "down"}})
    verdict = with_selftest(host, standins)
    assert [item["id"] for item in verdict["findings"]] == ["port_down"]
    assert proven(verdict) == ["GPU memory", "nothing"]


def test_a_busy_host_is_left_alone(host, monkeypatch):
    build(host)
    host.files("/proc/4242", comm="python", cmdline="")
    host.path("/proc/4242/fd").mkdir()
    host.path("/proc/4242/fd/3").symlink_to("/dev/nvidia0")
    monkeypatch.setattr(runner, "probe", lambda **_: probe(str(host.root)))
    outcome = runner.run_unless_busy(targets(host), Settings())
    assert outcome["results"] == []
    verdict = verify(probe(str(host.root)), Settings(), tested=outcome)
    assert [item["id"] for item in verdict["findings"]] == ["selftest_incomplete"]
    assert proven(verdict) == ["nothing"]


@pytest.mark.parametrize(
    ("variables", "changed", "runs"),
    [
        ({}, False, False),
        ({}, True, True),
        ({"verify_selftest": "yes"}, False, True),
        ({"verify_selftest": False}, True, False),
        ({"rdma_image": True}, True, False),
    ],
)
def test_when_it_runs(host, variables, changed, runs):
    build(host)
    controller = Controller(host, **variables)
    controller.run("rdma_verify", changed=changed)
    assert controller.calls == (["rdma_facts", "rdma_selftest"] if runs else ["rdma_facts"])


def test_a_change_by_one_role_is_remembered_to_the_end(host):
    hosts.rails(host, hosts.gpu_switches(host, 1))
    hosts.working_stack(host)
    controller = Controller(host)
    assert not controller.step("nccl")["changed_in_run"]
    write_files(host, step(host, "nccl"))
    controller.look("recheck", finished=True)
    assert controller.step("host_command_on_request")["changed_in_run"]


def failing(rail, method, call, error="EINVAL", is_lack=False):
    attempts = [{"method": each, "failure": None} for each in METHODS[: METHODS.index(method)]]
    attempts.append({"method": method, "failure": {"call": call, "error": error, "is_lack": is_lack}})
    return {"skipped": None, "results": [{"rail": rail, "gpu": "0000:04:00.0", "attempts": attempts}]}


METHODS = ["host memory", "peermem", "DMA-BUF"]
PASSING = {
    "skipped": None,
    "results": [{"rail": "mlx5_0:1", "gpu": None, "attempts": [{"method": each, "failure": None} for each in METHODS]}],
}


def judged(host, outcome=None, facts=None):
    verdict = verify({**probe(str(host.root)), **(facts or {})}, Settings(), tested=outcome)
    return [item["id"] for item in verdict["findings"]]


def store(host, outcome):
    facts = probe(str(host.root))
    text = record_text(stack_of(facts, targets(host)), earlier_results(facts), targets(host), outcome["results"])
    host.write(paths.SELFTEST_RECORD, text)


def test_what_would_stop_nccl_is_an_error(host):
    build(host)
    assert judged(host, failing("mlx5_0:1", "DMA-BUF", "ibv_reg_dmabuf_mr")) == ["selftest_failed"]
    assert judged(host, failing("mlx5_0:1", "host memory", "loading libibverbs.so.1", is_lack=True)) == [
        "selftest_failed"
    ]
    host.append("/etc/nccl.conf", "NCCL_DMABUF_ENABLE=0")
    assert targets(host)[0]["methods"] == ["host memory", "peermem"]


def test_a_failure_stands_on_the_host_until_that_method_passes(host):
    build(host)
    store(host, failing("mlx5_0:1", "peermem", "the comparison"))
    assert judged(host) == ["selftest_failed"]
    untried = failing("mlx5_0:1", "peermem", "cuInit", "CUDA_ERROR_DEVICE_UNAVAILABLE", is_lack=True)
    assert "selftest_failed" in judged(host, untried)
    store(host, untried)
    assert judged(host) == ["selftest_failed"]
    assert judged(host, PASSING) == []
    store(host, PASSING)
    assert judged(host) == []
    assert "the self-test" not in hosts.verdict(host)["unchecked"]
    host.write(paths.SELFTEST_RECORD, '{"schema": 1, "results": 7}')
    assert judged(host) == ["unreadable"]


def test_a_failure_of_a_method_that_the_host_lacks_ends_when_another_passes(host):
    build(host)
    store(host, failing("mlx5_0:1", "DMA-BUF", "cuInit", "CUDA_ERROR_SYSTEM_NOT_READY"))
    store(host, failing("mlx5_0:1", "DMA-BUF", "ibv_reg_dmabuf_mr", "EOPNOTSUPP", is_lack=True))
    assert judged(host) == []


def test_a_recorded_test_that_missed_the_gpu_leaves_that_unchecked(host):
    build(host)
    store(host, failing("mlx5_0:1", "peermem", "cuInit", "CUDA_ERROR_DEVICE_UNAVAILABLE", is_lack=True))
    assert "writes to GPU memory" in hosts.verdict(host)["unchecked"]
    store(host, PASSING)
    assert "writes to GPU memory" not in hosts.verdict(host)["unchecked"]


def test_a_failure_stands_in_the_report_of_a_host_without_a_record(host):
    build(host)
    earlier, statuses = {}, []
    for outcome in (failing("mlx5_0:1", "peermem", "the comparison"), None, None, PASSING, None):
        verdict = verify(probe(str(host.root)), Settings(), tested=outcome)
        (earlier["node"],) = make_reports({"node": HostOutcome(verdict)}, earlier)
        statuses.append(earlier["node"]["status"])
    assert statuses == ["failed", "failed", "failed", "passed", "passed"]


@pytest.mark.parametrize(
    ("recorded", "runs"), [(None, True), (failing("mlx5_0:1", "peermem", "the comparison"), True), (PASSING, False)]
)
def test_a_site_that_changes_nothing_tests_a_host_that_has_not_passed(host, recorded, runs):
    build(host)
    if recorded:
        store(host, recorded)
    controller = Controller(host)
    controller.run("rdma_verify", facts=controller.step("host_command_on_request")["facts"])
    assert ("rdma_selftest" in controller.calls) == runs


def test_with_mig_only_host_memory_is_tested_and_that_is_said(host):
    build(host, count=2)
    gpus = {hosts.plan(host).topology.gpus[0]: {"mig": True, "name": "H100"}}
    facts = {**probe(str(host.root)), "gpu_query": {"is_installed": True, "failure": None, "gpus": gpus}}
    assert [target["methods"] for target in choose_targets(facts, hosts.plan(host))] == [["host memory"]] * 2
    assert "MIG" in next(untested(facts, hosts.plan(host)))


def test_a_gpu_beyond_the_jobs_level_is_not_tried(host):
    host.gpu(host.socket(0))
    hosts.rails(host, [host.socket(0)])
    hosts.provision(host)
    assert targets(host)[0]["gpu"] is None
    hosts.apply(host, nccl_net_gdr_level="PHB")
    assert targets(host)[0]["gpu"]


@pytest.mark.parametrize(("ofed", "expected"), [("25.07", "selftest_incomplete"), ("25.10", "selftest_failed")])
def test_a_rail_in_a_vrf_reaches_itself_only_with_a_new_stack(host, ofed, expected):
    build(host, netdev="eth0")
    host.netdev("red", kind="vrf", on=["eth0"])
    host.write("/usr/bin/ofed_info", f"echo OFED-internal-{ofed}-1.7.1:")
    assert judged(host, failing("mlx5_0:1", "host memory", "ibv_poll_cq", "retry counter exceeded")) == [expected]


def test_an_infiniband_port_that_needs_a_route_header(host, standins):
    build(host, IB)
    assert proven(with_selftest(host, standins, "needs_grh")) == ["GPU memory"]
    assert libraries.connections(host) == {("mlx5_0", 0)}


def test_two_rails_of_one_gpu_both_get_their_turn(host, standins):
    hosts.rails(host, hosts.gpu_switches(host, 1) * 2)
    hosts.provision(host)
    assert proven(with_selftest(host, standins)) == ["GPU memory"] * 2
