"""The `gpufabric` command, and the step that installs it."""

import json
import os
import subprocess
import sys
import threading

import pytest

from lab import hosts
from lab.host_tree import ROCE
from lab.shell import CHECKOUT
from lab.steps import commands, step, steps, work, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.command.main import main
from plugins.plugin_utils._controller.install.archive import archive
from plugins.plugin_utils._controller.snapshot import load_snapshot

COMMANDS = ["check", "plan", "topology", "snapshot", "apply"]
UNIT = "/etc/systemd/system/gpufabric-nccl.service"


@pytest.fixture
def gpufabric(host, capsys):
    def run(*argv):
        status = main([*argv, "--root", str(host.root)])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def node(host):
    hosts.rails(host, hosts.gpu_switches(host, 2), ROCE)
    hosts.working_stack(host)
    return host


def conf(host):
    return host.path("/etc/nccl.conf").read_text()


def set_links(host, state, physical):
    for name in ("mlx5_0", "mlx5_1"):
        host.files(f"/sys/class/infiniband/{name}/ports/1", state=state, phys_state=physical)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_one_file_runs_with_the_standard_library_alone(node, tmp_path, command):
    hosts.apply(node)
    (tmp_path / "gpufabric").write_bytes(archive())
    argv = [os.environ.get("GPUFABRIC_HOST_PYTHON", sys.executable), "-I", "-S", tmp_path / "gpufabric", command]
    assert "--root DIR" in subprocess.check_output([*argv, "--help"], text=True)
    assert json.loads(subprocess.check_output([*argv, "--root", node.root, "--json"]))["schema"] == 1


def test_ansible_and_the_unit_write_the_same_bytes(node, gpufabric):
    variables = {"nccl_ib_gid_index": "pin", "nccl_settings": {"NCCL_IB_TC": 106}, "rdma_exclude": "mlx5_1"}
    write_files(node, step(node, "host_command", **variables))
    node.write("/etc/nccl.conf", "NCCL_DEBUG=WARN")
    planned = step(node, "nccl", **variables)
    assert gpufabric("apply")[0] == 0
    assert conf(node) == planned.files["/etc/nccl.conf"]
    assert step(node, "nccl", **variables).items == []
    assert gpufabric("apply") == (0, "/etc/nccl.conf is right already.\n")
    assert [path.read_text() for path in node.path("/etc").glob("nccl.conf.*~")] == ["NCCL_DEBUG=WARN\n"]


def test_the_nccl_role_alone_keeps_the_units_settings_in_step(node):
    assert not step(node, "nccl").next_step
    node.write(paths.COMMAND, archive())
    assert step(node, "nccl").next_step
    assert "PHB" in step(node, "command_update", nccl_net_gdr_level="phb").files[paths.SETTINGS]


def test_site_plans_an_installed_command_once(node):
    node.write(paths.COMMAND, archive())
    assert [name for name, planned in steps(node).items() if paths.SETTINGS in planned.files] == [
        "host_command_on_request"
    ]


def test_with_no_safe_plan_the_last_good_file_stays(node, gpufabric):
    gpufabric("apply")
    good = conf(node)
    set_links(node, "1: DOWN", "2: Polling")
    status, output = gpufabric("apply", "--wait", "0")
    assert status == 1
    assert conf(node) == good
    assert "stays as it is" in output


def test_apply_waits_for_the_links(node, gpufabric):
    set_links(node, "1: DOWN", "2: Polling")
    threading.Timer(0.5, set_links, [node, "4: ACTIVE", "5: LinkUp"]).start()
    assert gpufabric("apply", "--wait", "60")[0] == 0


def test_a_baked_profile_never_counts_as_good(host, gpufabric):
    hosts.working_stack(host)
    for name in ("nccl", "host_command"):
        write_files(host, step(host, name, rdma_image=True, rdma_nic_model="cx7_roce", verify_ignore="gid_missing"))
    status, output = gpufabric("apply", "--wait", "0")
    assert status == 1
    assert "still the image's profile" in output
    assert gpufabric("check", "--brief") == (1, "FAILED: no_rdma_device\n")
    hosts.rails(host, hosts.gpu_switches(host, 1), ROCE, address=None)
    assert gpufabric("check", "--brief") == (1, "FAILED: nccl_conf_drift (/etc/nccl.conf)\n")


def test_exit_codes_and_metrics(node, gpufabric, tmp_path):
    gpufabric("apply")
    assert gpufabric("check", "--brief", "--strict") == (0, "PASSED\n")
    node.write("/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error", 90)
    assert gpufabric("check", "--brief") == (0, "PASSED\n")
    assert gpufabric("check", "--brief", "--strict") == (1, "FAILED: link_errors (mlx5_0:1)\n")
    node.write("/sys/class/infiniband/mlx5_1/ports/1/state", "1: DOWN")
    assert gpufabric("check", "--textfile", str(tmp_path / "rdma.prom"))[0] == 1
    assert {
        "gpufabric_healthy 0",
        "gpufabric_gpus 2",
        "# TYPE gpufabric_rail_errors_total counter",
        'gpufabric_rail_errors_total{rail="mlx5_0:1",counter="symbol_error"} 90',
        'gpufabric_rail_errors_total{rail="mlx5_1:1",counter="symbol_error"} 0',
        'gpufabric_findings{id="port_down",severity="error"} 1',
        'gpufabric_rail_up{rail="mlx5_0:1"} 1',
        'gpufabric_rail_up{rail="mlx5_1:1"} 0',
    } <= set((tmp_path / "rdma.prom").read_text().splitlines())


@pytest.mark.parametrize("text", ["{", '{"schema": 1}', '{"schema": 1, "variables": {"nccl_adopt": "perhaps"}}'])
def test_bad_settings_change_nothing(node, gpufabric, text):
    node.write(paths.SETTINGS, text)
    status, output = gpufabric("apply")
    assert status == 2
    assert paths.SETTINGS in output
    assert not node.path("/etc/nccl.conf").exists()


def test_a_link_in_a_copy_is_followed_inside_the_copy(node, gpufabric, tmp_path):
    node.path("/etc/nccl.conf").symlink_to(tmp_path / "outside.conf")
    assert gpufabric("apply")[0] == 0
    assert not (tmp_path / "outside.conf").exists()
    assert node.path(f"{tmp_path}/outside.conf").exists()


def test_its_snapshot_is_one_that_the_playbooks_open(node, gpufabric, tmp_path):
    (tmp_path / "snapshot.json").write_text(gpufabric("snapshot", "--mask")[1])
    assert load_snapshot(str(tmp_path / "snapshot.json"))["masked"]


def test_has(node, gpufabric):
    assert [gpufabric("has", what)[0] for what in ("nvidia-gpu", "nvswitch", "imex")] == [0, 1, 1]


def test_site_installs_it_on_request_and_an_image_unasked(host):
    def files(**variables):
        return steps(host, **variables)["host_command_on_request"].files.keys()

    assert not files()
    assert files(host_command_install=True) == files(rdma_image=True) == {paths.SETTINGS, UNIT}
    assert files(rdma_image=True, host_command_at_boot=False) == {paths.SETTINGS}


def test_the_timer_comes_and_goes_with_its_variable(host):
    planned = steps(host, host_command_check_minutes=10, host_command_textfile="/var/lib/metrics/rdma.prom")
    files = planned["host_command_on_request"].files
    assert "OnUnitInactiveSec=10min" in files[paths.CHECK_TIMER]
    assert "check --brief --textfile /var/lib/metrics/rdma.prom\n" in files[paths.UNIT.format("check")]
    write_files(host, planned["host_command_on_request"])
    (batch,) = work(step(host, "host_command"))[:1]
    assert batch["delete"] == [paths.CHECK_TIMER, paths.UNIT.format("check")]


def test_the_selftest_takes_no_copy_of_a_host(node, gpufabric):
    status, output = gpufabric("selftest")
    assert status == 2
    assert "Leave out --root" in output


def test_false_removes_it(host):
    write_files(host, step(host, "host_command"))
    (batch,) = work(step(host, "host_command", host_command_install=False))
    assert batch["delete"] == [UNIT, paths.COMMAND, paths.SETTINGS]


def test_someone_elses_program_is_not_overwritten(host):
    host.write(paths.COMMAND, "#!/bin/sh")
    assert "was not written by this collection" in step(host, "host_command").errors[0]


def test_sealing_takes_generated_keys_and_names_the_operators(host):
    host.write("/var/lib/dkms/mok.key", "generated")
    host.write("/root/own.key", "own")
    host.write("/etc/dkms/framework.conf", 'mok_signing_key="/root/own.key"')
    planned = step(host, "seal", rdma_image=True)
    assert commands(planned) == ["rm --force -- /var/lib/dkms/mok.key"]
    assert "/root/own.key" in planned.notes[0]


def test_apply_keeps_the_mode_and_a_copy_of_an_edited_file(node, gpufabric):
    gpufabric("apply")
    edited = conf(node).replace("mlx5_1:1", "mlx5_9:1")
    node.write("/etc/nccl.conf", edited.encode())
    node.path("/etc/nccl.conf").chmod(0o664)
    assert gpufabric("apply")[0] == 0
    assert "mlx5_1:1" in conf(node)
    assert node.path("/etc/nccl.conf").stat().st_mode & 0o777 == 0o664
    assert node.path(f"{paths.BACKUPS}/etc/nccl.conf").read_text() == edited


def test_the_brief_verdict_names_the_port(node, gpufabric):
    gpufabric("apply")
    node.files("/sys/class/infiniband/mlx5_1/ports/1", state="1: DOWN", phys_state="2: Polling")
    assert gpufabric("check", "--brief") == (1, "FAILED: port_down (mlx5_1:1)\n")


def test_an_error_fails_apply(node, gpufabric):
    gpufabric("apply")
    hosts.unplug(node, hosts.plan(node).rails[1].pci)
    status, text = gpufabric("apply", "--wait", "0")
    assert "ERROR" in text
    assert status == 1


def test_the_version_is_the_collections(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert f"version: {capsys.readouterr().out.split()[1]}\n" in (CHECKOUT / "galaxy.yml").read_text()
