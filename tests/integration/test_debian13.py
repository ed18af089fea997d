"""Debian 13, with each of its two makers of an initramfs."""

import pytest

from lab.container import Container
from lab.image import System, kernel
from lab.playbook import report

LIST_INITRAMFS = {"initramfs-tools": "lsinitramfs", "dracut": "lsinitrd"}


@pytest.fixture(scope="module", params=LIST_INITRAMFS)
def machine(request):
    container = Container("gpufabric-debian13", System("trixie", request.param))
    container.create()
    yield container
    container.destroy()


def initramfs(machine):
    return machine.shell(f"{LIST_INITRAMFS[machine.system.initramfs]} /boot/initrd.img-{kernel(machine.system)}")


def test_site_gets_through_and_then_changes_nothing(play, machine, tmp_path):
    release = kernel(machine.system)
    assert "rdma_rxe" in machine.shell(f"modinfo -k {release} -n rdma_rxe")
    play("site")
    assert report(tmp_path, machine.name)["status"] == "passed"
    module = f"$(modinfo -k {release} -n nvidia_peermem)"
    assert "ib_register_peer_memory_client" in machine.shell(f"modprobe --dump-modversions {module}")
    assert "gpufabric-nouveau.conf" in initramfs(machine)
    assert play("site").count("changed") == 0


def test_remove_keeps_the_kernel_and_cleans_its_initramfs(play, machine, node):
    play("remove", rdma_remove_confirm=True)
    assert "gpufabric" not in initramfs(machine)
    assert not node.package("doca-ofed").is_installed
    assert node.package(f"linux-image-{kernel(machine.system)}").is_installed
