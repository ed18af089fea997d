import pytest

from lab.image import kernel
from lab.playbook import finding_ids

LOCKED = ["nvidia-open", "nvidia-kernel-open-dkms", "nvidia-persistenced"]


def test_a_converged_site_makes_one_remote_call(play):
    assert play("site", "-vvv").module_runs == 1


def test_ofed_is_at_the_default_release(node):
    assert node.package("doca-ofed").version == "3.2.3-1"


def test_the_headers_are_those_of_the_target_kernel(node):
    assert node.package(f"linux-headers-{kernel()}").is_installed


@pytest.mark.parametrize("name", LOCKED)
def test_the_driver_is_the_newest_of_its_branch(node, name):
    assert node.package(name).version == "580.178.04-1"


def test_an_upgrade_cannot_move_the_driver(node):
    assert "595.91.07" in node.check_output("apt-cache madison nvidia-open")
    assert "Inst " not in node.check_output("apt-get --simulate dist-upgrade")


def test_peermem_imports_the_peer_memory_api(node):
    module = node.check_output("modinfo -k %s -n nvidia_peermem", kernel())
    assert "ib_register_peer_memory_client" in node.check_output("modprobe --dump-modversions %s", module)


def test_peermem_loads_at_boot_and_nouveau_does_not(node):
    assert node.file("/etc/modules-load.d/gpufabric-peermem.conf").contains("^nvidia-peermem$")
    assert "blacklist nouveau" in node.check_output("modprobe --showconfig --set-version %s", kernel())


@pytest.mark.parametrize("name", ["openibd", "nvidia-persistenced"])
def test_services_are_enabled_and_not_started(node, name):
    assert node.service(name).is_enabled
    assert not node.service(name).is_running


def test_signatures_are_checked(node):
    sources = node.check_output("cat /etc/apt/sources.list.d/gpufabric-*.list")
    assert sources.count("signed-by=") == 2
    assert "trusted" not in sources


def test_nccl_conf_holds_the_models_profile(node):
    lines = node.file("/etc/nccl.conf").content_string.splitlines()
    assert [line for line in lines if line and not line.startswith("#")] == ["NCCL_IB_HCA=mlx5", "NCCL_IB_GID_INDEX=3"]


def test_the_report_says_that_no_hardware_was_checked(machine, converged):
    assert finding_ids(converged, machine.name) == {"hardware_unchecked"}
