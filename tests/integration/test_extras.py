"""The container toolkit, GDRCopy and the driver's options on a converged host, with real apt and DKMS. In order."""

import pytest

from lab.packages import DRIVER_VERSIONS

pytestmark = pytest.mark.converged
EXTRAS = {
    "container_toolkit_install": True,
    "nvidia_driver_extra_packages": ["gdrdrv-dkms", "libnvidia-nscq"],
    "nvidia_driver_options": {"NVreg_EnableStreamMemOPs": 1},
    "host_tuning_numa_balancing": False,
    "host_tuning_cpu_governor": "performance",
}


def built_at(machine, tree):
    return float(machine.shell(f"stat -c %.3Y /var/lib/dkms/{tree}/kernel-*/module/* | sort | tail -n 1"))


def test_they_come_from_the_drivers_repository_and_no_upgrade_moves_them(play, machine, node):
    play("site", **EXTRAS, container_toolkit_version="1.19.1")
    assert not node.file("/etc/apt/sources.list.d/gpufabric-toolkit.list").exists
    assert "NVreg_EnableStreamMemOPs" in machine.shell("modprobe --showconfig")
    assert node.service("gpufabric-governor").is_enabled
    machine.shell("apt-get -qy dist-upgrade")
    assert node.package("libnvidia-container1").version == "1.19.1-1"
    assert node.package("libnvidia-nscq").version == node.package("nvidia-open").version
    assert play("site", **EXTRAS).count("changed") == 0


def test_they_move_with_their_versions_and_gdrcopy_is_built_after_the_driver(play, machine, node):
    play("site", **EXTRAS, container_toolkit_version="1.20.0", nvidia_driver_version=DRIVER_VERSIONS[0])
    assert node.package("libnvidia-container1").version == "1.20.0-1"
    assert node.package("libnvidia-nscq").version == f"{DRIVER_VERSIONS[0]}-1"
    assert built_at(machine, "gdrdrv") > built_at(machine, "nvidia")


def test_remove_takes_them_all(play, machine):
    play("remove", rdma_remove_confirm=True)
    assert machine.shell("dpkg -l | grep -E 'nvidia|gdrdrv'; find /etc -name '*gpufabric*' -o -name 'gdrdrv*'") == ""
