"""What `site` does before it touches a host. The rest is proved in the Molecule scenarios."""

import re
import shutil

import pytest

from lab.shell import LAB

CHAIN = [
    "ofed",
    "nvidia_driver",
    "host_tuning",
    "rdma_kernel",
    "nic_firmware",
    "peermem",
    "container_toolkit",
    "fabric_network",
    "sriov",
    "cabling",
    "roce",
    "nccl",
    "host_command",
]


def test_one_hosts_bad_variable_stops_every_host(fleet):
    fleet.add("good")
    fleet.add("bad", nccl_net_gdr_level="near", rdma_reboot="maybe")
    run = fleet.play("site", fails=True)
    assert "nccl_net_gdr_level must be one of LOC, PIX, PXB, PHB, SYS" in run.text
    assert "rdma_reboot must be true or false" in run.text
    assert not run.starts(task="Run the preflight checks, and see what changes are pending")


def test_so_does_one_hosts_mistyped_variable(fleet):
    fleet.add("good")
    fleet.add("bad", nvidia_driver_verison="580.95.05")
    run = fleet.play("site", fails=True)
    assert "Did you mean nvidia_driver_version?" in run.text
    assert not run.starts(task="Run the preflight checks, and see what changes are pending")


def test_an_address_that_two_hosts_share_stops_every_host(fleet):
    fleet.add("a")
    fleet.add("b")
    run = fleet.play("site", fabric_network_rails=[{"interface": "fabric0", "address": "192.0.2.10/24"}], fails=True)
    assert "192.0.2.10 is given to a, b" in run.text
    assert not run.starts(task="Run the preflight checks, and see what changes are pending")


@pytest.mark.parametrize("playbook", ["site", "verify"])
def test_a_host_that_is_lost_during_a_task_is_reported_as_unreachable(fleet, playbook):
    """Without pipelining, which is Ansible's default, the task also fails to delete its files on the host."""
    fleet.add(
        "lost",
        rdma_sysroot="/",
        ansible_become=False,
        ansible_connection="ssh",
        ansible_pipelining=False,
        ansible_remote_tmp=str(fleet.directory / "remote"),
        ansible_ssh_executable=shutil.copy(LAB / "standins/vanishing_ssh.sh", str(fleet.directory)),
        ansible_ssh_transfer_method="piped",
    )
    run = fleet.play(playbook, fails=True)
    assert "the variables of lost" not in run.text
    assert fleet.findings("lost", "error") == {"host_unreachable"}


def test_a_copy_of_a_host_is_never_provisioned(fleet):
    fleet.add("node", ansible_become=False)
    run = fleet.play("site", fails=True)
    assert "Unset them to change a host" in run.text
    assert run.count("changed") == 0


@pytest.mark.parametrize(
    ("tag", "steps"),
    [
        ("all", CHAIN),
        ("ofed", ["ofed"]),
        ("nvidia_driver", ["nvidia_driver"]),
        ("host_tuning", ["host_tuning"]),
        ("peermem", ["peermem"]),
        ("nccl", ["nccl"]),
        ("verify", []),
    ],
)
def test_a_tag_runs_its_steps_in_order_and_still_reports(fleet, tag, steps):
    listing = fleet.play("site", "--list-tasks", "--tags", tag).output
    assert re.findall(r": Set \w+_result.*TAGS: \[(\w+)\]", listing) == steps * 2  # for the canary, and for the rest
    assert listing.rindex("Run the remaining handlers") < listing.rindex("write their reports")
