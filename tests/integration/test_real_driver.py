"""NVIDIA's real driver source, from Debian's non-free archive, built before OFED."""

from lab import debian
from lab.image import kernel
from lab.playbook import finding_ids

SYMBOLS = ["ib_register_peer_memory_client", "ib_unregister_peer_memory_client"]


def imports(node):
    module = f"/lib/modules/{kernel()}/updates/dkms/nvidia-current-peermem.ko"
    return [symbol for symbol in SYMBOLS if symbol in node.check_output("modprobe --dump-modversions %s", module)]


def test_site_rebuilds_the_real_stub(play, machine, node, tmp_path):
    debian.install(machine, f"linux-headers-{kernel()}", "nvidia-kernel-dkms")
    assert imports(node) == []
    play("verify", fails=True)
    assert "peermem_stub" in finding_ids(tmp_path, machine.name, "error")

    play("site")
    assert imports(node) == SYMBOLS
    assert not node.package("nvidia-open").is_installed
    assert play("site").count("changed") == 0
