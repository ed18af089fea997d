"""Each check runs after the reboot that site took, and again after a further one."""

import json
import re

import pytest

from lab.playbook import finding_ids, report
from plugins.plugin_utils._controller.parsers import ibstat, lsmod

RAILS = {"mlx5_0": "192.0.2.10", "mlx5_2": "192.0.2.138"}


@pytest.fixture(scope="module", params=[2, 3], ids=["provisioned", "rebooted"], autouse=True)
def boots(request, machine):
    if request.param == 3:
        machine.reboot()
    return request.param


def test_a_fresh_host_reboots_once_and_a_converged_one_never(machine, boots):
    assert machine.boots() == boots


def test_peermem_is_loaded_on_top_of_ofed_and_the_driver(node):
    text = node.check_output("lsmod")
    assert re.search(r"^nvidia +\d+ +1 nvidia_peermem$", text, re.MULTILINE)
    assert re.search(r"^mlx_compat +\d+ +1 nvidia_peermem$", text, re.MULTILINE)
    assert "nvidia_peermem" in lsmod.parse(text)
    assert "nouveau" not in text


@pytest.mark.parametrize("device", RAILS)
def test_each_rail_is_up(node, device):
    status = node.check_output("ibstat %s", device)
    assert "State: Active" in status
    assert "Physical state: LinkUp" in status


def test_nccl_conf_lists_the_rails_and_not_the_management_port(node):
    lines = node.file("/etc/nccl.conf").content_string.splitlines()
    assert [line for line in lines if line and not line.startswith("#")] == ["NCCL_IB_HCA==mlx5_0:1,mlx5_2:1"]


def test_the_reported_gid_is_the_rails_address(node, machine, converged):
    for rail in report(converged, machine.name)["summary"]["rails"]:
        device = rail["name"].partition(":")[0]
        entry = rf"GID\[ *{rail['gid_index']}\]:\s+::ffff:{RAILS[device]}, RoCE v2"
        assert re.search(entry, node.check_output("ibv_devinfo -v -d %s", device))


def test_a_service_may_lock_all_the_memory_it_wants(node):
    assert node.check_output("systemd-run --quiet --pipe sh -c 'ulimit -l'") == "unlimited"


def test_persistenced_runs(node):
    assert node.service("nvidia-persistenced").is_running


def test_verify_passes(play, machine, tmp_path):
    play("verify")
    assert finding_ids(tmp_path, machine.name, "error") == set()


def test_the_probe_agrees_with_ibstat(play, node, machine, tmp_path):
    play("snapshot")
    facts = json.loads((tmp_path / "rdma-output" / machine.name / "snapshot.json").read_text())["facts"]

    def ports(devices):
        return {
            (device["name"], port["number"], port["state"].upper(), port["physical_state"], port["link_layer"]): int(
                port["rate"]
            )
            for device in devices
            for port in device["ports"]
        }

    assert len(facts["devices"]) == 3
    assert ports(facts["devices"]) == ports(ibstat.parse(node.check_output("ibstat"))["devices"])
