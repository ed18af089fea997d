def test_systemd_has_read_the_new_limit(node):
    assert node.check_output("systemctl show --value --property=DefaultLimitMEMLOCK") == "infinity"


def test_logins_get_it_too_and_roots_among_them(node):
    limits = node.file("/etc/security/limits.d/90-gpufabric.conf")
    assert limits.contains(r"^\* hard memlock unlimited$")
    assert limits.contains("^root hard memlock unlimited$")


def test_acs_and_the_iommu_are_left_alone(node):
    assert not node.file("/etc/systemd/system/gpufabric-acs.service").exists
    assert not node.file("/etc/default/grub.d/gpufabric.cfg").exists
