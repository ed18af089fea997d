def test_the_two_parts_became_one_whole_version(node):
    assert node.package("nvidia-open").version == "580.95.05-1"
    assert node.file("/etc/apt/preferences.d/gpufabric-cuda").contains("^Pin: version 580.95.05-")


def test_an_upgrade_cannot_move_it(node):
    assert "580.178.04" in node.check_output("apt-cache madison nvidia-open")
    assert "Inst " not in node.check_output("apt-get --simulate dist-upgrade")


def test_the_initramfs_keeps_nouveau_out(node):
    assert "gpufabric-nouveau.conf" in node.check_output("lsinitramfs /boot/initrd.img-*")
