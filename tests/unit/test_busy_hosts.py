"""Each way in which a process can hold a GPU or a NIC makes a host busy, and its harmless twin does not."""

import os
import stat

import pytest

from lab import hosts
from lab.steps import as_host
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import Settings
from plugins.module_utils._gpufabric.state.jobs import busy_with
from plugins.plugin_utils._controller.run.progress import Memory, Run

DEVICES = "Character devices:\n195 nvidia\n231 infiniband_verbs\n240 vfio\n509 nvidia-uvm\n\nBlock devices:\n241 kfd"
GPU_MOUNT = "90 80 0:5 /nvidia0 /dev/nvidia0 ro,nosuid - devtmpfs udev rw"


def is_busy(host):
    return bool(busy_with(probe(str(host.root)), Settings()))


@pytest.mark.parametrize(
    ("target", "busy"),
    [
        ("/dev/vfio/42", True),
        ("/dev/vfio/devices/vfio3", True),
        ("anon_inode:[vfio-device]", True),
        ("/srv/chroot/dev/nvidia0", True),
        ("/dev/nvidia0 (deleted)", True),
        ("/srv/chroot/dev/infiniband/uverbs2 (deleted)", True),
        ("/dev/vfio/vfio", False),
        ("/dev/nvidiactl", False),
        ("/home/ops/nvidia0", False),
    ],
)
def test_by_the_name_of_an_open_file(host, target, busy):
    hosts.start_process(host, "python", target)
    assert is_busy(host) == busy


@pytest.mark.parametrize(
    ("major", "minor", "busy"),
    [
        *[(195, 3, True), (231, 192, True), (240, 7, True), (509, 0, True)],
        *[(195, 255, False), (231, 0, False), (241, 0, False), (1, 3, False)],
    ],
)
def test_by_the_number_of_a_node_with_any_name(host, major, minor, busy):
    host.write("/proc/devices", DEVICES)
    try:
        os.mknod(host.path("/accelerator"), stat.S_IFCHR, os.makedev(major, minor))
    except PermissionError:
        pytest.skip("only root can make a device node")
    hosts.start_process(host, "python", "/accelerator")
    assert is_busy(host) == busy


def test_a_process_whose_main_thread_has_ended(host):
    host.files("/proc/4242", comm="python")
    host.path("/proc/4242/task/4242/fd").mkdir(parents=True)
    host.path("/proc/4242/task/4243/fd").mkdir(parents=True)
    host.path("/proc/4242/task/4243/fd/3").symlink_to("/dev/nvidia0")
    assert is_busy(host)


@pytest.mark.parametrize(
    ("cgroup", "mount", "busy"),
    [
        ("/system.slice/docker-1f.scope", GPU_MOUNT, True),
        ("/system.slice/docker-1f.scope", "", False),
        ("/kubepods.slice/docker-1f.scope", GPU_MOUNT, False),
    ],
)
def test_a_docker_container_that_was_given_a_gpu_and_has_not_opened_it(host, cgroup, mount, busy):
    hosts.start_process(host, "bash", "/dev/null")
    host.files("/proc/4242", cgroup=f"0::{cgroup}", mountinfo=mount)
    assert is_busy(host) == busy


def test_systemd_is_reloaded_only_on_an_idle_host_which_needs_no_drain_for_it(host):
    host.write("/run/systemd/system/present", "")
    idle = Run(as_host(host, rdma_drain="slurm"), Memory()).start("host_tuning")
    assert (bool(idle.items), idle.reloads_systemd, idle.drain) == (True, True, False)
    hosts.start_process(host, "python", "/dev/nvidia0")
    busy = Run(as_host(host), idle.memory).go_on("host_tuning")
    assert busy.items == []
    assert "holds /dev/nvidia0" in busy.memory.deferred
