from lab.image import kernel


def test_the_stub_is_rebuilt_against_ofed(node):
    module = node.check_output("modinfo -k %s -n nvidia_peermem", kernel())
    assert "ib_register_peer_memory_client" in node.check_output("modprobe --dump-modversions %s", module)


def test_the_next_kernel_gets_ofed_first(node):
    assert "BUILD_DEPENDS[0]=mlnx-ofed-kernel\n" in node.file("/etc/dkms/nvidia.conf").content_string


def test_it_loads_at_boot_and_after_openibd(node):
    assert node.file("/etc/modules-load.d/gpufabric-peermem.conf").contains("^nvidia-peermem$")
    assert "modprobe nvidia-peermem" in node.check_output("systemctl show --property=ExecStartPost openibd")
