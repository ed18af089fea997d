"""IOMMU passthrough on the kernel's command line."""

import pytest

from lab import hosts
from lab.host_tree import KERNEL, HostTree
from lab.steps import as_host, commands, step, write_files
from plugins.module_utils._gpufabric import managed_files
from plugins.plugin_utils._controller.run.reboot import pending_reboots

ON = {"host_tuning_iommu_passthrough": True}
GRUB, ENTRY = "/boot/grub/grub.cfg", "/boot/loader/entries/kernel.conf"


@pytest.mark.parametrize(("architecture", "option"), [("x86_64", "iommu=pt"), ("aarch64", "iommu.passthrough=1")])
def test_the_option_suits_the_architecture_and_the_distribution(tmp_path, architecture, option):
    ubuntu = HostTree(tmp_path / "ubuntu", architecture=architecture)
    ubuntu.write(GRUB, "linux /vmlinuz ro")
    planned = step(ubuntu, "host_tuning", **ON)
    assert f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {option}"' in planned.files[managed_files.GRUB_DEFAULTS.path]
    assert commands(planned) == ["update-grub"]
    rocky = HostTree(tmp_path / "rocky", system=("rocky", "9.5"), architecture=architecture)
    rocky.write(ENTRY, "options ro")
    assert commands(step(rocky, "host_tuning", **ON)) == [f"grubby --update-kernel=ALL --args={option}"]


def test_without_grub_it_is_refused(host):
    assert "No GRUB configuration was found" in step(host, "host_tuning", **ON).errors[0]


@pytest.mark.parametrize(
    ("running", "variables", "owed"), [("ro", ON, True), ("ro iommu=pt", ON, False), ("ro", {}, False)]
)
def test_a_reboot_is_owed_only_for_an_option_that_we_were_asked_for(host, running, variables, owed):
    host.write(GRUB, "linux /vmlinuz ro iommu=pt")
    host.write("/proc/cmdline", running)
    assert bool(pending_reboots(as_host(host, **variables), ["host_tuning"])) == owed
    assert commands(step(host, "host_tuning", **variables)) == []


def test_our_file_goes_only_after_grub_has_dropped_the_option(host):
    host.write(GRUB, "linux /vmlinuz ro iommu=pt")
    write_files(host, step(host, "host_tuning", **ON))
    write_files(host, step(host, "host_tuning"))
    assert "iommu" not in host.path(managed_files.GRUB_DEFAULTS.path).read_text()
    assert commands(step(host, "host_tuning")) == ["update-grub", f"rm {managed_files.GRUB_DEFAULTS.path}"]


@pytest.mark.parametrize(
    "grub",
    [f"linux /vmlinuz-{KERNEL} ro\nlinux /vmlinuz-5.4.0 ro iommu=pt", f"linux /vmlinuz-{KERNEL} ro iommu=pt"],
    ids=["another kernel's entry", "someone else's change"],
)
def test_an_option_that_we_will_not_reboot_for_does_not_keep_peermem_unloaded(host, grub):
    hosts.ofed(host)
    hosts.driver(host)
    host.write(GRUB, grub)
    assert commands(step(host, "peermem")) == ["modprobe nvidia-peermem"]


def test_another_kernels_entry_does_not_pass_for_ours(host):
    host.write(GRUB, f"linux /vmlinuz-{KERNEL} ro\nlinux /vmlinuz-5.4.0 ro iommu=pt")
    assert commands(step(host, "host_tuning", **ON)) == ["update-grub"]
