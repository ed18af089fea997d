"""One image, built in a chroot and booted as two hosts that Ansible never touches."""

import pytest

from lab import chroot
from lab.guest import Guest
from lab.image import image
from lab.shell import run

RAILS = {
    "ipv4": ["NCCL_IB_HCA==mlx5_0:1,mlx5_2:1"],
    "ipv6": ["NCCL_IB_HCA==rocep67s0:1,rocep131s0:1", "NCCL_IB_ADDR_FAMILY=AF_INET6"],
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with chroot.copy_of(image(), "built-image") as directory:
        dkms = directory / "root/var/lib/dkms"
        # As DKMS does where it finds openssl, which the lab's image lacks.
        keys = ["-keyout", dkms / "mok.key", "-out", dkms / "mok.pub", "-outform", "DER"]
        run("openssl", "req", "-new", "-x509", "-nodes", "-subj", "/CN=lab", *keys)
        chroot.build(directory, tmp_path_factory.mktemp("output"))
        chroot.make_disk(directory)
        yield directory


@pytest.fixture(scope="module", params=RAILS)
def rails(request):
    return request.param


@pytest.fixture(scope="module")
def booted(built, rails):
    with Guest.running(f"gpufabric-image-{rails}", system=built, rails=rails) as guest:
        yield guest.testinfra()


def test_the_image_holds_nothing_of_any_hardware_and_no_key(built):
    for path in ("etc/nccl.conf", "var/lib/gpufabric/rails.json", "var/lib/dkms/mok.key"):
        assert not (built / "root" / path).exists()
    assert (built / "root/var/lib/dkms/mok.pub").exists()


def test_the_first_boot_loads_peermem_and_writes_this_hosts_nccl_conf(booted, rails):
    assert booted.file("/sys/module/nvidia_peermem/initstate").content_string == "live\n"
    assert booted.check_output("grep ^NCCL /etc/nccl.conf").splitlines() == RAILS[rails]
    assert booted.check_output("gpufabric check --brief") == "PASSED"


def test_only_the_services_that_the_hardware_needs_run(booted):
    services = [booted.service(f"nvidia-{name}") for name in ("persistenced", "fabricmanager", "imex")]
    assert [(service.is_enabled, service.is_running) for service in services] == [
        (True, True),
        (True, False),
        (True, False),
    ]
    assert booted.check_output("systemctl --failed --no-legend list-units 'nvidia*' 'gpufabric*' 'openibd*'") == ""
