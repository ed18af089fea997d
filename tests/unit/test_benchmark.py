"""The rounds of a benchmark, against a stand-in fabric that answers each command."""

import os
import random
import select
from collections import Counter

import pytest

from lab import hosts
from lab.rounds import TABLE, fleet, run
from lab.steps import as_host
from plugins.module_utils._gpufabric import processes
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.hardware import DATA_DIRECT
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.benchmark.endpoints import describe
from plugins.plugin_utils._controller.benchmark.session import Session
from plugins.plugin_utils._controller.reports.benchmark import benchmark_text


def blamed(reports, name):
    return {
        (host, item["subject"]) for host, report in reports.items() for item in report["findings"] if item["id"] == name
    }


def test_two_16_rail_hosts_make_64_pings_a_plane():
    reports, rounds = run(fleet(2, rails=16))
    assert Counter(test["kind"] for test in reports["gpu0"]["pings"]) == {"gateway": 16, "peer": 128, "across": 16}
    assert " ".join(rounds[0]["gpu0"][0]["argv"]).endswith("-I fabric0 -M do -s 4152 fd02:0:00::2")
    assert [report["findings"] for report in reports.values()] == [[], []]
    assert len(rounds) == 2


@pytest.mark.parametrize("count", [2, 3, 5, 8])
def test_every_rail_is_measured_and_an_odd_host_costs_one_round(count):
    reports, rounds = run(fleet(count))
    assert len(rounds) == 2 + count % 2
    assert all(len(report["transfers"]) >= 2 and not report["findings"] for report in reports.values())


@pytest.mark.parametrize("seed", range(40))
def test_new_partners_find_the_end_at_fault(seed):
    chance = random.Random(seed)
    count = chance.randint(3, 12)
    slow = {(f"gpu{chance.randrange(count)}", f"mlx5_{rail}:1") for rail in [0, 1] + [0] * (count > 5)}
    assert blamed(run(fleet(count), slow=slow)[0], "bandwidth_low") == slow


def test_a_waiver_covers_one_port_of_its_own_host():
    ends = fleet(6)
    ends["gpu1"]["waivers"] = [{"id": "bandwidth_low", "subject": "mlx5_0", "reason": "cable on order"}]
    reports, _ = run(ends, slow=[("gpu1", "mlx5_0:1"), ("gpu1", "mlx5_1:1"), ("gpu4", "mlx5_0:1")])
    severities = {(host, item["subject"]): item["severity"] for host in reports for item in reports[host]["findings"]}
    assert severities == {("gpu1", "mlx5_0:1"): "info", ("gpu1", "mlx5_1:1"): "error", ("gpu4", "mlx5_0:1"): "error"}


def test_the_matrix_names_a_cut_rail():
    reports, _ = run(fleet(2, rails=4), cut=[("gpu1", "mlx5_2:1")])
    assert blamed(reports, "rail_unreachable") == blamed(reports, "bandwidth_low") == {("gpu1", "mlx5_2:1")}
    assert [line.split() for line in benchmark_text("gpu0", reports["gpu0"]).splitlines()[:2]] == [
        ["PING", "gpu1", "gateway", "mlx5_0:1", "mlx5_2:1", "mlx5_1:1", "mlx5_3:1"],
        ["mlx5_0:1", "ok", "ok", "LOST", "-", "-"],
    ]


def test_with_two_hosts_a_slow_pair_stays_in_doubt():
    reports, _ = run(fleet(2), slow=[("gpu1", "mlx5_0:1")])
    assert all("either end" in report["findings"][0]["message"] for report in reports.values())


def report_of_one_transfer(rc, output):
    session, settings = Session(fleet(2, rails=1), stage="reach"), normalise({})
    session.advance({}, settings)
    session.advance({"gpu0": [{"rc": rc, "output": output}]}, settings)
    return session.reports(settings)["gpu0"]


def test_a_perftest_that_lost_its_clock_is_read_by_its_count():
    report = report_of_one_transfer(0, TABLE.format("0.00"))
    assert report["transfers"][0]["gbps"] == pytest.approx(65536 * 5000 * 8 / 10 / 1e9)


COMPLETION_ERROR = (
    "Completion with error at client Failed status 10: wr_id 0 syndrom 0x0 scnt=128, ccnt=0"
    " Failed to complete run_iter_bw function successfully"
)


def error_of_transfer(output):
    report = report_of_one_transfer(1, output)
    error = report["transfers"][0]["error"]
    assert f"it moved nothing ({error})" in report["findings"][0]["message"]
    return error


@pytest.mark.parametrize("errors_first", [True, False])
def test_a_failed_transfer_quotes_the_errors_before_or_after_the_report(samples, errors_first):
    lines = (samples / "ib_write_bw/failed-completion.txt").read_text().splitlines(keepends=True)
    assert error_of_transfer("".join(lines if errors_first else lines[4:] + lines[:4])) == COMPLETION_ERROR


def test_a_transfer_whose_server_has_gone_says_so(samples):
    error = error_of_transfer((samples / "ib_write_bw/server-gone.txt").read_text())
    assert error.endswith("Unable to read from socket/rdma_cm Failed to exchange data between server and clients")


@pytest.mark.parametrize(("output", "error"), [("IB device x not found\n", "IB device x not found"), ("", "no output")])
def test_a_transfer_that_never_began_is_quoted_whole(output, error):
    assert error_of_transfer(output) == error


def test_a_lone_host_is_not_called_good():
    assert len(blamed(run(fleet(1))[0], "not_measured")) == 2


def test_the_transfer_takes_the_planned_gid_class_and_gpu():
    _, rounds = run(fleet(2, perftest=["--report_gbits", "--use_cuda_bus_id"]), roce_qos=True)
    client = " ".join(rounds[1]["gpu0"][1]["argv"])
    assert client.startswith("ib_write_bw --ib-dev mlx5_1 --ib-port 1 --gid-index 3 --port 18516")
    assert client.endswith("--ipv6 --tclass=106 --use_cuda_bus_id=0000:85:00.0 192.0.2.2")


@pytest.mark.parametrize(
    ("launcher", "placing"), [("srun", "--nodelist=gpu0,gpu1"), ("mpirun", "192.0.2.1:8,192.0.2.2:8")]
)
@pytest.mark.parametrize(("busbw", "failed"), [(90, 0), (70, 1)])
def test_nccl_tests_is_gated_on_its_largest_message(launcher, placing, busbw, failed):
    rows = f"1 1 float 9 1 99 9 1 99\n8 2 float 9 1 {busbw} 9 1 {busbw}"
    output = f"# size count type time algbw busbw time algbw busbw\n{rows}\n# Avg bus bandwidth : 85"
    output = f"gpu0:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA\n{output}"
    hosts = fleet(2, programs={launcher: f"/bin/{launcher}", "all_reduce_perf": "/opt/all_reduce_perf"})
    reports, rounds = run(hosts, nccl=output)
    assert {placing, "/opt/all_reduce_perf", "NCCL_DEBUG=INFO"} <= set(rounds[-1]["gpu0"][0]["argv"])
    assert reports["gpu1"]["nccl_busbw"] == busbw
    assert len(blamed(reports, "nccl_test_failed")) == failed


def nccl_round(output, **host):
    programs = {"mpirun": "/bin/mpirun", "all_reduce_perf": "/opt/test"}
    reports, rounds = run(fleet(2, programs=programs, **host), nccl=output)
    return [item["message"] for item in reports["gpu0"]["findings"] if item["severity"] == "error"], rounds[-1]


def test_a_round_with_no_network_channel_fails_however_fast(samples):
    (error,), jobs = nccl_round((samples / "nccl-tests/fast.txt").read_text())
    assert "the fabric carried nothing" in error
    assert {"NCCL_MNNVL_ENABLE=0", "NCCL_DEBUG_FILE=", "OMPI_MCA_pml=ob1"} <= set(jobs["gpu0"][0]["argv"])


def test_gpus_without_nvlink_are_held_to_their_pcie_link(samples):
    channel = "gpu0:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA\n"
    output = channel + (samples / "nccl-tests/fast.txt").read_text().replace("388.25", "24.00")
    assert nccl_round(output, gpu_limit=200)[0] == []
    assert "under" in nccl_round(output)[0][0]


def described(host):
    return describe(as_host(host, benchmark_address="192.0.2.1"))["rails"]


def test_rails_are_dealt_to_the_gpus_of_their_switch(host):
    (switch,) = hosts.gpu_switches(host, 1)
    host.gpu(switch)
    hosts.rails(host, [switch] * 4)
    rails = described(host)
    assert sorted(Counter(rail["gpu"] for rail in rails).values()) == [2, 2]
    assert all(190 < rail["gpu_share"] < 210 for rail in rails)


def client_command(rail, offered):
    ends = fleet(2, rails=1, perftest=["--report_gbits", *offered.split()])
    for each in ends.values():
        each["rails"][0].update({key: rail[key] for key in ("gpu", "gpu_is_amd", "rocm_id", "data_direct")})
    return " ".join(run(ends)[1][1]["gpu0"][0]["argv"])


def test_an_amd_gpu_is_given_to_perftest_only_through_rocm(host):
    hosts.rails(host, hosts.gpu_switches(host, 1, vendor="1002", device="74a1", pci_class="120000"))
    rail = {**described(host)[0], "rocm_id": "GPU-00ab"}
    assert "--use" not in client_command(rail, "--use_cuda_bus_id")
    assert "--use" not in client_command({**rail, "rocm_id": None}, "--use_rocm")
    command = client_command(rail, "--use_rocm")
    assert command.startswith("env ROCR_VISIBLE_DEVICES=GPU-00ab ib_write_bw")
    assert "--use_rocm=0" in command


def test_data_direct_is_used_with_the_gpu_of_the_cards_own_function(host):
    hosts.gpu_switches(host, 2)
    hosts.rails(host, [host.socket(0)])
    facts = as_host(host).facts
    (rail,), gpu = (device["pci"] for device in facts["devices"]), facts["gpus"][1]["pci"]
    vendor, device = DATA_DIRECT
    direct = {**facts["pci"][gpu], "vendor": vendor, "device": device, "class": "080100", "serial": "MT1"}
    pci = {**facts["pci"], rail: {**facts["pci"][rail], "serial": "MT1"}, f"{gpu[:-1]}1": direct}
    (found,) = describe(as_host(host, facts={"pci": pci}, benchmark_address="192.0.2.1"))["rails"]
    options = "--use_cuda_bus_id --use_cuda_dmabuf --use_data_direct"
    assert f"--use_cuda_bus_id={gpu} --use_cuda_dmabuf --use_data_direct" in client_command(found, options)
    assert "--use" not in client_command(found, "--use_cuda_bus_id --use_cuda_dmabuf")


@pytest.mark.parametrize(
    ("gbps", "variables", "is_blamed"),
    [
        (381, {}, False),
        (370, {}, True),
        (360, {"benchmark_min_share": 0.5}, False),
        (340, {"benchmark_min_share": 0.5}, True),
        (340, {"benchmark_min_share": 0.5, "benchmark_min_median_share": 0}, False),
    ],
)
def test_a_rail_must_come_near_both_line_rate_and_the_median(gbps, variables, is_blamed):
    slow = {("gpu3", "mlx5_0:1")}
    reports, _ = run(fleet(6), slow=slow, slow_gbps=gbps, **variables)
    assert blamed(reports, "bandwidth_low") == (slow if is_blamed else set())


def test_small_packets_lower_what_a_rail_must_reach():
    ends = fleet(2, rails=1)
    ends["gpu0"]["rails"][0]["rdma_mtu"] = 1024
    assert not blamed(run(ends, slow={("gpu0", "mlx5_0:1")}, slow_gbps=368)[0], "bandwidth_low")


@pytest.mark.parametrize(
    ("programs", "words"),
    [
        ("srun enroot podman", "--gpus-per-node=8 --container-image=nccl:1 --container-mounts="),
        ("mpirun enroot apptainer", " apptainer exec --nv --bind=/etc/nccl.conf nccl:1 all_reduce_perf -b"),
        ("srun podman", " --timeout=600 --device=nvidia.com/gpu=all nccl:1 all_reduce_perf -b"),
    ],
)
def test_nccl_tests_can_come_from_an_image(programs, words):
    _, rounds = run(fleet(2, programs=dict.fromkeys(programs.split(), "/bin/x")), benchmark_nccl_image="nccl:1")
    assert words in " ".join(rounds[-1]["gpu0"][0]["argv"])


def test_an_image_with_no_runtime_is_refused_before_any_traffic():
    session = Session(fleet(2, programs={"mpirun": "/bin/mpirun", "enroot": "/bin/enroot"}))
    with pytest.raises(InputError, match="Pyxis works only with srun"):
        session.advance({}, normalise({"benchmark_nccl_image": "nccl:1"}))


def test_mpirun_is_given_names_in_place_of_ipv6_addresses():
    hosts = fleet(2, address="2001:db8::1", programs={"mpirun": "/bin/mpirun", "all_reduce_perf": "/opt/test"})
    assert "gpu0:8,gpu1:8" in run(hosts)[1][-1]["gpu0"][0]["argv"]


def test_a_server_that_no_client_reaches_is_ended_with_its_children(tmp_path):
    # The child holds the pipe open for as long as it lives. On a busy machine the shell may need longer to start it.
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    server = {"argv": ["sh", "-c", 'exec 3>"$0"; sleep 600 & echo started; wait', str(pipe)]}
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for seconds in (0.5, 5, 50):
            (result,) = processes.run_all([server], seconds)
            if result["output"]:
                break
        assert result == {"rc": 124, "output": "started\n"}
        closed, _, _ = select.select([reader], [], [], 300)
        assert closed
