"""One container's story, in order."""

import pytest

from lab.image import kernel
from lab.packages import BROKEN_AMD, DOCA_WITH_ISER
from lab.payload import MIRROR
from lab.playbook import finding_ids, report

DEFAULT = "1:6.16.6.30200100-1"


@pytest.fixture
def checksums(node):
    """Return the peer-memory API's checksum as amdgpu expects it and as OFED exports it."""

    def read():
        imports = node.check_output(f"modprobe --dump-modversions $(modinfo -k {kernel()} -n amdgpu)")
        exports = node.file(f"/usr/src/ofa_kernel/x86_64/{kernel()}/Module.symvers").content_string
        return [
            [line.split()[0] for line in text.splitlines() if "ib_register_peer" in line] for text in (imports, exports)
        ]

    return read


def test_the_module_is_built_against_ofed(checksums):
    expected, exported = checksums()
    assert expected == exported != []


def test_another_source_cannot_move_the_driver(node):
    source = f"deb [trusted=yes] {MIRROR}/amd/amdgpu/{BROKEN_AMD}/ubuntu jammy main"
    node.check_output(f"echo '{source}' > /etc/apt/sources.list.d/newer.list && apt-get -q update")
    assert "30300000" in node.check_output("apt-cache madison amdgpu-dkms")
    assert "Inst amdgpu" not in node.check_output("apt-get --simulate dist-upgrade")
    node.check_output("rm /etc/apt/sources.list.d/newer.list")


def test_a_release_that_does_not_compile_is_rolled_back(play, node, machine, tmp_path, checksums):
    play("site", amd_driver_version=BROKEN_AMD, fails=True)
    (finding,) = report(tmp_path, machine.name)["findings"]
    assert "no_such_symbol" in finding["message"]
    assert "The earlier version was restored" in finding["message"]
    assert [node.package(name).version for name in ("amdgpu-dkms", "amdgpu-dkms-firmware")] == [DEFAULT] * 2
    assert checksums()[0]


def test_site_moves_both_packages_down_and_installs_nothing_of_nvidias(play, node, machine, tmp_path):
    play("site", amd_driver_version="6.4.4")
    assert node.package("amdgpu-dkms-firmware").version == node.package("amdgpu-dkms").version == "1:6.12.12.60404-1"
    assert not node.package("nvidia-open").is_installed
    assert finding_ids(tmp_path, machine.name, "error") == set()
    assert play("site").count("changed") == 0


def test_a_new_ofed_has_the_module_built_again(play, checksums):
    before = checksums()
    play("site", ofed_version=DOCA_WITH_ISER)
    expected, exported = checksums()
    assert expected == exported != before[0]


def test_remove_takes_the_driver_and_its_files(play, node):
    play("remove", rdma_remove_confirm=True)
    assert "amdgpu" not in node.check_output("dpkg --list; dkms status; find /etc /var/lib/gpufabric* || true")


def test_a_first_install_that_fails_is_undone(play, node):
    play("site", "--tags", "amd_driver", amd_driver_source="amd", amd_driver_version=BROKEN_AMD, fails=True)
    assert "amdgpu" not in node.check_output("dpkg --list; find /etc /var/lib/gpufabric* || true")
