"""An arm64 image, built on another architecture in a chroot. It is never booted."""

import pytest

from lab import arm, chroot
from lab.shell import run

AARCH64 = b"\xb7\0"  # an ELF header's e_machine


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with chroot.copy_of(arm.image(), "built-arm64") as directory:
        chroot.build(directory, tmp_path_factory.mktemp("output"), inside=arm.emulated())
        yield directory / "root"


def test_the_packages_come_from_the_arm_directories(built):
    assert "/debian12/arm64-sbsa/" in (built / "etc/apt/sources.list.d/gpufabric-doca.list").read_text()
    assert "/debian12/sbsa/" in (built / "etc/apt/sources.list.d/gpufabric-cuda.list").read_text()


def test_peermem_is_built_for_arm_against_ofed(built):
    (module,) = built.glob("usr/lib/modules/*-arm64/updates/dkms/nvidia-peermem.ko")
    assert module.read_bytes()[18:20] == AARCH64
    assert "ib_register_peer_memory_client" in run("modprobe", "--dump-modversions", module)


def test_it_has_what_a_grace_host_needs_at_boot(built):
    for unit in ("nvidia-imex", "gpufabric-nccl"):
        assert (built / f"etc/systemd/system/multi-user.target.wants/{unit}.service").is_symlink()
