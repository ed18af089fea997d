from lab.image import kernel


def test_doca_is_installed_and_built_for_the_target_kernel(node):
    assert node.package("doca-ofed").version == "3.2.3-1"
    assert "installed" in node.check_output("dkms status -m mlnx-ofed-kernel -k %s", kernel())


def test_openibd_is_enabled_and_not_started(node):
    assert node.service("openibd").is_enabled
    assert not node.service("openibd").is_running


def test_no_other_roles_work_is_done(node):
    assert not node.package("nvidia-open").is_installed
    assert not node.file("/etc/nccl.conf").exists
