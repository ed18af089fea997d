"""One image, built in a chroot and booted as two hosts that Ansible never touches."""

import json
import shutil

import pytest

from lab import playbook
from lab.guest import Guest
from lab.image import image
from lab.payload import mirror_variables, payload
from lab.shell import CACHE, CHECKOUT, run

RAILS = {
    "ipv4": ["NCCL_IB_HCA==mlx5_0:1,mlx5_2:1"],
    "ipv6": ["NCCL_IB_HCA==rocep67s0:1,rocep131s0:1", "NCCL_IB_ADDR_FAMILY=AF_INET6"],
}
# The mounts end with the namespace, which also has no network.
IN_NAMESPACE = """
    mount -t proc proc "$0/proc" && mount --rbind /sys "$0/sys" && mount --rbind /dev "$0/dev" &&
    mount --bind -o ro "$1" "$0/srv/lab" && shift && exec "$@"
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = CACHE / "guests/built-image"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    root = directory / "root"
    run("cp", "--archive", image() / "root", root)
    # As DKMS does where it finds openssl, which the lab's image lacks.
    keys = ["-keyout", root / "var/lib/dkms/mok.key", "-out", root / "var/lib/dkms/mok.pub", "-outform", "DER"]
    run("openssl", "req", "-new", "-x509", "-nodes", "-subj", "/CN=lab", *keys)
    mirrors = {"ofed_mirror": "file:///srv/lab/mirror/doca", "nvidia_driver_mirror": "file:///srv/lab/mirror/cuda"}
    variables = json.dumps({**mirror_variables(), **mirrors, "image_root": str(root)})
    playbook.command(
        *["unshare", "--mount", "--net", "sh", "-c", IN_NAMESPACE, root, payload() / "tree"],
        *["ansible-playbook", "-i", CHECKOUT / "examples/image/chroot.ini", "gpufabric.rdma.image", "-e", variables],
        cwd=tmp_path_factory.mktemp("output"),
    )
    run("mke2fs", "-q", "-t", "ext4", "-d", root, directory / "disk.raw", "8G")
    yield directory
    shutil.rmtree(directory)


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
