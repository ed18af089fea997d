"""The action plugins: what they read, ask the host, return and write."""

import json
from pathlib import Path

import pytest
import yaml
from ansible.errors import AnsibleConnectionFailure

from lab import hosts
from lab.actions import Controller
from lab.host_tree import ROCE
from lab.shell import CHECKOUT
from lab.steps import step, write_files
from plugins.module_utils._gpufabric import managed_files, paths
from plugins.plugin_utils._controller.run.chain import CHAIN

BOOT_ID = "/proc/sys/kernel/random/boot_id"
LOGIN = {"ofed_mirror": "https://mirror.example.org", "rdma_mirror_username": "ops", "rdma_mirror_password": "hunter2"}


@pytest.fixture
def host(host):
    return hosts.nvidia_nic(host)


@pytest.fixture
def controller(host, tmp_path):
    return Controller(host, rdma_output_dir=str(tmp_path / "output"))


@pytest.fixture
def converged(host):
    hosts.hgx(host, ROCE)
    hosts.working_stack(host)
    for name in CHAIN:
        write_files(host, step(host, name))


def test_a_converged_host_is_read_once_for_the_whole_chain(controller, converged):
    controller.look("survey", of="preflight")
    results = [controller.step(name, reuse_facts=True) for name in CHAIN]
    assert not any(result["pending"] for result in results)
    assert controller.calls == ["rdma_facts"]
    ports = [f"{name}:1" for name in hosts.chosen(hosts.plan(controller.tree))]
    assert results[-1]["result"] == {"changed": False, "deferred": "", "reboot_owed": "", "ports": ports}


def test_a_look_for_jobs_never_goes_by_reused_facts(controller, host):
    hosts.build_tools(host)
    hosts.ofed(host)
    hosts.driver(host, stub=True)
    controller.look("survey", of="preflight")
    hosts.start_process(host, "python", "/dev/nvidia0")
    assert controller.step("peermem_build", reuse_facts=True)["needs_idle_host"]
    looked = controller.look("recheck")
    assert "holds /dev/nvidia0" in looked["deferred"]
    assert looked["todo"] == {}
    assert looked["files"] == []


@pytest.mark.parametrize(("variables", "turn"), [({}, 2), ({"rdma_drain": "slurm"}, -1)])
def test_hosts_in_service_take_turns_by_the_number_of_forks(controller, variables, turn):
    controller.variables.update(ansible_play_batch=[*"abcde", "node"], ansible_forks=2, **variables)
    assert controller.step("ofed")["turn"] == turn
    assert controller.step("host_tuning")["turn"] == -1


@pytest.mark.parametrize("given_to", ["the play", "the role", "nobody"])
def test_a_driver_that_is_left_alone_gets_no_reboot_from_a_later_role(controller, host, given_to):
    hosts.working_stack(host)
    hosts.package(host, "nvidia-open", f"{hosts.DRIVER}-1")
    write_files(host, step(host, "nvidia_driver", nvidia_driver_source="nvidia"))
    write_files(host, step(host, "peermem_build"))
    hosts.load(host, "nouveau")
    existing = {"nvidia_driver_source": "existing"}
    if given_to == "the play":
        controller.variables.update(existing)
    elif given_to == "the role":
        controller.step("nvidia_driver", parameters=existing)
    for result in (controller.step("peermem_build"), controller.look("reboot_check", asked_by="facts")):
        assert bool(result["reboot"]) == (given_to == "nobody")


def test_another_driver_roles_variables_do_not_stop_ours(controller):
    controller.variables.update(nvidia_driver_branch="latest", nvidia_driver_source="runfile")
    assert "failed" not in controller.step("host_tuning")
    assert "nvidia_driver_branch must be" in controller.step("nvidia_driver")["msg"]


def test_a_repository_is_asked_once_and_the_password_is_in_no_result(controller):
    controller.variables.update(LOGIN)
    controller.step("ofed")
    asked = controller.calls.count("rdma_package_info")
    result = controller.look("recheck")
    assert controller.calls.count("rdma_package_info") == asked
    assert [file["path"] for file in result["files"] if file.get("hide_diff")] == [paths.APT_LOGIN.format("doca")]
    assert "hunter2" not in json.dumps(result)


def test_check_mode_previews_packages_and_takes_them_as_installed(controller):
    result = controller.step("ofed", check_mode=True)
    assert "Would install doca-ofed=3.2.3-1" in result["preview"]
    assert result["todo"] == {}
    assert result["result"]["changed"]
    assert "failed" not in controller.step("nvidia_driver", check_mode=True)


def test_a_role_has_changed_the_host_once_its_work_is_gone(controller, host):
    assert not controller.step("host_tuning")["result"]["changed"]
    write_files(host, step(host, "host_tuning"))
    assert controller.look("recheck", finished=True)["result"]["changed"]
    assert not controller.step("host_tuning")["result"]["changed"]


def test_a_failure_is_given_with_the_compilers_error_first(controller, host):
    hosts.dkms_tree(host, "nvidia", "590.48.01", built=False)
    host.write("/var/lib/dkms/nvidia/590.48.01/build/make.log", "nv.c:9: error: first")
    failure = {"msg": "One or more items failed", "results": [{"failed": True, "msg": "apt failed", "stderr": "E: 1"}]}
    lines = controller.look("fail", failure=failure)["msg"].splitlines()
    assert "nv.c:9: error: first" in lines[0]
    assert lines[-1] == "E: 1"


def test_a_lost_connection_is_a_failure_that_reaches_the_report(controller):
    controller.failure = AnsibleConnectionFailure("No route to host")
    controller.run("rdma_verify", register="_rdma_verdict")
    assert "host_unreachable" in controller.run("rdma_report", kind="verify", hosts=["node"])["failures"]["node"]


def test_settings_are_returned_without_secrets(controller):
    controller.variables.update(LOGIN, rdma_reboot="no")
    result = controller.run("rdma_settings")
    assert result["settings"]["rdma_reboot"] is False
    assert "hunter2" not in json.dumps(result)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("nvidia_driver_verison", "nvidia_driver_version"),
        ("roce_qos_enabled", "roce_qos"),
        ("nccl_ib_hcas", "nccl_ib_hca"),
        ("OFED_VERSION", "ofed_version"),
        ("ofed_verison", "ofed_version"),
        ("rdma_hold_kernel", "rdma_kernel_hold"),
    ],
)
def test_a_near_miss_stops_site_and_plan_unless_it_is_the_operators_own(controller, host, name, meant):
    hosts.hgx(host)
    controller.variables[name] = "1"
    hint = f"{name} is not a variable of gpufabric.rdma. Did you mean {meant}?"
    assert hint in controller.run("rdma_settings")["msg"]
    assert hint in controller.step("nvidia_driver")["msg"]
    assert hint in controller.run("rdma_plan")["stops"][0]
    controller.variables["rdma_own_variables"] = [name]
    assert not {"failed", "warnings"} & set(controller.run("rdma_settings"))
    assert controller.run("rdma_plan")["stops"] == []


@pytest.mark.parametrize(
    "name", ["nccl_version", "cuda_version", "slurm_version", "rdma_vlan", "nvidia_toolkit_version"]
)
def test_another_roles_variable_is_no_near_miss(controller, name):
    controller.variables[name] = "1"
    assert not {"failed", "warnings"} & set(controller.run("rdma_settings"))


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"nvidia_driver_version": "580.1.02"},
        {"ofed_version": "9.9.9"},
        {"nvidia_driver_key_fingerprints": ["0" * 39 + "A"]},
    ],
    ids=str,
)
def test_plan_fails_exactly_where_site_would_stop(controller, host, variables):
    hosts.hgx(host)
    controller.variables.update(variables)
    controller.run("rdma_plan", register="_rdma_plan")
    plan_fails = bool(controller.run("rdma_report", kind="plan", hosts=["node"])["failures"])
    assert plan_fails == bool(controller.look("survey", of="site").get("failed")) == bool(variables)


def test_a_plan_changes_nothing_and_is_written_by_the_report(controller, host, tmp_path):
    hosts.hgx(host)
    result = controller.run("rdma_plan", register="_rdma_plan")
    assert controller.run("rdma_report", kind="plan", hosts=["node"])["failures"] == {}
    assert set(controller.calls) == {"rdma_facts", "rdma_package_info", "rdma_transaction_info"}
    assert (tmp_path / "output/node/nccl.conf").read_text() == result["nccl_conf"]
    assert (tmp_path / f"output/node/files{managed_files.PAM_LIMITS.path}").exists()


def test_verify_fails_a_broken_host_and_passes_its_twin(controller, host, converged):
    assert controller.run("rdma_verify")["passed"]
    host.write(paths.NCCL_CONF, "NCCL_IB_HCA=mlx5_99")
    assert "nccl_conf_drift" in controller.run("rdma_verify")["msg"]


def test_a_snapshot_stands_in_for_the_host(controller, converged, tmp_path):
    controller.run("rdma_snapshot", register="_rdma_snapshot")
    controller.run("rdma_report", kind="snapshot", hosts=["node"])
    controller.variables["rdma_snapshot"] = str(tmp_path / "output/node/snapshot.json")
    assert controller.run("rdma_verify")["passed"]
    assert controller.calls == ["rdma_facts"]
    assert "live hosts" in controller.run("rdma_benchmark")["msg"]


def test_manifests_need_every_hosts_shape(controller, host, tmp_path):
    controller.run("rdma_kubernetes", register="_kubernetes_fabric_host")
    assert "node: no_rdma_device" in controller.run("rdma_kubernetes", hosts=["node"])["msg"]
    hosts.hgx(host, ROCE)
    controller.run("rdma_kubernetes", register="_kubernetes_fabric_host")
    assert controller.run("rdma_kubernetes", hosts=["node"])["jobs"] == ["nccl-test"]
    assert (tmp_path / "output/kubernetes/attachments.yaml").exists()


@pytest.mark.parametrize("check_mode", [False, True])
def test_switches_are_written_unless_in_check_mode(controller, tmp_path, check_mode):
    controller.variables.update(yaml.safe_load((CHECKOUT / "inventory/examples/evpn/group_vars/all.yml").read_text()))
    assert controller.run("rdma_switches", check_mode=check_mode)["switches"]
    assert (tmp_path / "output/switches/plan.json").exists() != check_mode


def test_triage_verifies_a_converged_host_with_one_module_run(controller, converged):
    result = controller.look("triage")
    assert (result["changes"], result["verdict"]["passed"]) == ("nothing", True)
    assert set(controller.calls) <= {"rdma_facts", "rdma_selftest"}
    assert controller.calls.count("rdma_facts") == 1
    controller.variables["ansible_skip_tags"] = ["verify"]
    assert "verdict" not in controller.look("triage")


@pytest.mark.parametrize("fault", ["a missing file", "a drain", "no connection"])
def test_triage_leaves_any_other_host_to_the_survey(controller, host, converged, fault):
    if fault == "a missing file":
        host.path(paths.NCCL_CONF).unlink()
    elif fault == "a drain":
        host.write(paths.DRAIN_RECORD, '{"schema": 1}')
    else:
        controller.failure = AnsibleConnectionFailure("refused")
    result = controller.look("triage")
    assert result.get("changes") != "nothing"
    assert not {"verdict", "failed"} & result.keys()
    assert result["variables"]["live"]


@pytest.mark.parametrize(
    ("is_controller", "allowed", "reboots"), [(False, True, True), (True, True, False), (False, False, False)]
)
def test_the_plan_promises_a_reboot_only_where_site_does_it(controller, host, is_controller, allowed, reboots):
    hosts.hgx(host)
    hosts.load(host, "mlx5_core")
    if is_controller:
        host.write(BOOT_ID, Path(BOOT_ID).read_text())
    controller.variables["rdma_reboot"] = allowed
    outlook = controller.run("rdma_plan")["outlook"]
    assert outlook["reboot"] == ["for the new OFED"]
    assert outlook["may_reboot"] == reboots
