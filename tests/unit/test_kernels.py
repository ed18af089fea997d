"""The kernel that boots next, and what lets DKMS build for it."""

import pytest

from lab import hosts
from lab.host_tree import KERNEL, HostTree
from lab.steps import OFFERED, as_host, install_doca, installs, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.plugin_utils._controller.run.progress import Memory, Run
from plugins.plugin_utils._controller.run.reboot import initramfs_command

NEWER = "6.8.0-100-generic"
# In the shape that grub-mkconfig gives it.
GRUB = """\
if [ "${{next_entry}}" ] ; then
   set default="${{next_entry}}"
else
   set default="{default}"
fi
function load_video {{
  insmod all_video
}}
menuentry 'Ubuntu' --class os $menuentry_id_option 'gnulinux-simple-77' {{
\tlinux\t/boot/vmlinuz-{newer} root=UUID=77 ro
}}
submenu 'Advanced options' $menuentry_id_option 'gnulinux-advanced-77' {{
\tmenuentry 'Ubuntu, with Linux {newer}' $menuentry_id_option 'gnulinux-{newer}-advanced-77' {{
\t\tlinux\t/boot/vmlinuz-{newer} root=UUID=77 ro
\t}}
\tmenuentry 'Ubuntu, with Linux {older}' $menuentry_id_option 'gnulinux-{older}-advanced-77' {{
\t\tlinux\t/boot/vmlinuz-{older} root=UUID=77 ro
\t}}
}}
menuentry "Our own" {{
  linux /vmlinuz-{older}
}}
"""


@pytest.fixture
def host(host):
    return hosts.nvidia_nic(host)


def add_newer_kernel(host, default="0", modules=()):
    host.write(f"/lib/modules/{NEWER}/modules.dep", "\n".join(f"updates/dkms/{name}.ko.zst:" for name in modules))
    host.write("/boot/grub/grub.cfg", GRUB.format(default=default, newer=NEWER, older=KERNEL))


def next_kernel(host):
    found = probe(str(host.root)).get("next_kernel")
    return found and {key: value for key, value in found.items() if key != "build"}


@pytest.mark.parametrize(
    ("default", "saved", "expected"),
    [
        ("0", "", NEWER),
        ("0", "saved_entry=2", NEWER),
        ("1>1", "", KERNEL),
        ("2", "", KERNEL),
        ("Our own", "", KERNEL),
        (f"Advanced options>Ubuntu, with Linux {KERNEL}", "", KERNEL),
        (f"Ubuntu, with Linux {KERNEL}", "", NEWER),  # without its submenu GRUB does not find it
        ("${saved_entry}", f"saved_entry=gnulinux-advanced-77>gnulinux-{KERNEL}-advanced-77", KERNEL),
        ("${saved_entry}", "", NEWER),
        ("0", "next_entry=1>1", KERNEL),
        ("1>1", "next_entry=", KERNEL),
    ],
)
def test_grub_decides(host, default, saved, expected):
    add_newer_kernel(host, default)
    host.write("/boot/grub/grubenv", f"# GRUB Environment Block\n{saved}\n####")
    assert next_kernel(host) == {"release": expected, "guessed": False, "modules": []}


@pytest.mark.parametrize(("saved", "expected"), [("abc-5.14.0-99.el9", "5.14.0-99.el9"), ("gone", "5.14.0-570.el9")])
def test_el_keeps_its_entries_in_files(host, saved, expected):
    host.write("/boot/grub2/grub.cfg", 'set default="${saved_entry}"\ninsmod blscfg\nblscfg')
    host.write("/boot/grub2/grubenv", f"saved_entry={saved}")
    for release in ("0-rescue-abc", "5.14.0-99.el9", "5.14.0-570.el9"):
        host.write(f"/boot/loader/entries/abc-{release}.conf", f"title Rocky ({release})\nlinux /vmlinuz-{release}")
    assert next_kernel(host)["release"] == expected


def test_without_a_boot_loader_only_a_kernel_in_boot_counts(host):
    host.write(f"/lib/modules/{NEWER}/modules.dep", "")
    assert next_kernel(host) is None
    host.write(f"/boot/vmlinuz-{NEWER}", "")
    assert next_kernel(host) == {"release": NEWER, "guessed": True, "modules": []}


class TestBareHostWithANewerKernelWaiting:
    def test_everything_is_built_for_that_kernel(self, host):
        add_newer_kernel(host)
        planned = steps(host)
        assert [error for each in planned.values() for error in each.errors] == []
        assert f"linux-headers-{NEWER}" in installs(planned["ofed"])
        assert f"linux-headers-{KERNEL}" not in installs(planned["ofed"])

    def test_the_one_reboot_must_bring_it(self, host):
        add_newer_kernel(host)
        host.write(f"/lib/modules/{NEWER}/build/Makefile", "")
        install_doca(host)
        host.write(f"{hosts.MODULES}/modules.dep", "")
        add_newer_kernel(host, modules=["mlx_compat"])
        assert NEWER in Run(as_host(host), Memory()).start("ofed").reboot
        memory = Run(as_host(host), Memory()).before_reboot(only_if_owed=True).memory
        with pytest.raises(InputError, match=f"came back with kernel {KERNEL}"):
            Run(as_host(host), memory).refresh(rebooted=True)
        assert "reboot_pending" in hosts.ids(hosts.findings(host))

    @pytest.mark.parametrize("why", ["a guess", "someone else's driver", "a converged host"])
    def test_no_install_starts_where_that_is_not_safe(self, host, why):
        variables = {"ofed_source": "nvidia", "ofed_version": "3.2.3"}
        add_newer_kernel(host)
        if why == "a guess":
            host.path("/boot/grub/grub.cfg").unlink()
            host.write(f"/boot/vmlinuz-{NEWER}", "")
        elif why == "someone else's driver":
            hosts.driver(host)
        else:
            hosts.working_stack(host)
        (error,) = step(host, "ofed", **variables).errors
        assert f"Kernel {KERNEL} runs, but the next boot" in error
        assert step(host, "ofed", **variables, rdma_preflight_ignore="next_kernel").errors == []


@pytest.mark.parametrize(
    ("name", "status", "is_error"),
    [
        (f"linux-image-{NEWER}", "ok half-configured", True),
        ("nvidia-kernel-open-dkms", "reinstreq half-configured", True),
        ("mlnx-ofed-kernel-dkms", "ok unpacked", True),
        ("nvidia-kernel-open-dkms", "ok triggers-pending", False),
        ("nvidia-kernel-open-dkms", "ok config-files", False),
        ("nvidia-container-toolkit", "ok half-configured", False),
    ],
)
def test_a_half_configured_kernel_or_driver_is_an_error_unless_dpkg_is_at_work(host, name, status, is_error):
    host.append("/var/lib/dpkg/status", f"Package: {name}\nStatus: install {status}\nVersion: 1\n")
    assert ("package_unconfigured" in hosts.ids(hosts.findings(host))) == is_error
    assert "package_unconfigured" not in hosts.ids(hosts.findings(host, {"dpkg_running": True}))


def test_no_reboot_leads_into_a_kernel_without_an_initramfs(host):
    hosts.working_stack(host)
    add_newer_kernel(host, modules=["mlx_compat", "nvidia"])
    host.write(f"/boot/initrd.img-{KERNEL}", "")
    assert hosts.subjects(hosts.findings(host), "next_kernel_unbootable") == [NEWER]
    with pytest.raises(InputError, match="lacks an initramfs"):
        Run(as_host(host), Memory()).before_reboot(only_if_owed=False)
    host.write(f"/boot/initrd.img-{NEWER}", "")
    assert hosts.subjects(hosts.findings(host), "next_kernel_unbootable") == []


@pytest.mark.parametrize(("modules", "lost"), [([], "OFED, the NVIDIA driver"), (["mlx_compat"], "the NVIDIA driver")])
def test_no_reboot_leads_into_a_kernel_without_modules(host, modules, lost):
    hosts.working_stack(host)
    add_newer_kernel(host, modules=modules)
    with pytest.raises(InputError, match=f"{NEWER}, which lacks {lost}. So the host is not rebooted"):
        Run(as_host(host), Memory()).before_reboot(only_if_owed=False)
    assert hosts.subjects(hosts.findings(host), "next_kernel_unbuilt") == [NEWER]

    add_newer_kernel(host, modules=["mlx_compat", "nvidia"])
    assert Run(as_host(host), Memory()).before_reboot(only_if_owed=False).reboot
    assert hosts.subjects(hosts.findings(host), "next_kernel_unbuilt") == []


def test_nor_is_a_host_drained_for_such_a_reboot(host):
    install_doca(host)
    hosts.install_module(host, "nvidia")
    assert Run(as_host(host, rdma_drain="slurm"), Memory()).start("ofed").drain
    add_newer_kernel(host)
    with pytest.raises(InputError, match="which lacks OFED, the NVIDIA driver"):
        Run(as_host(host, rdma_drain="slurm"), Memory()).start("ofed")


@pytest.mark.parametrize(
    ("system", "on_offer", "expected"),
    [
        (("ubuntu", "22.04"), ["6.8.0-60.63", "6.8.0-100.1"], ["linux-headers-generic-hwe-22.04=6.8.0-60.63"]),
        (("ubuntu", "22.04"), ["6.8.0-100.1"], ["linux-headers-generic-hwe-22.04"]),
        (("debian", "13"), ["6.8.0-100.1"], []),
        (("ubuntu", "22.04"), [], []),
    ],
    ids=["the kernel's own", "a newer one", "one that would bring a kernel", "none"],
)
def test_the_headers_metapackage_follows_the_kernels(tmp_path, system, on_offer, expected):
    host = hosts.nvidia_nic(HostTree(tmp_path, system=system))
    hosts.build_tools(host)
    for name in ("linux-image-generic-hwe-22.04", f"linux-image-{KERNEL}", f"linux-image-unsigned-{KERNEL}"):
        hosts.package(host, name, "6.8.0-60.63")
    planned = step(host, "ofed", offered={**OFFERED, "linux-headers-generic-hwe-22.04": on_offer})
    assert installs(planned) == [*expected, "doca-ofed=3.2.3-1"]
    assert bool(planned.notes) != bool(expected)


def test_the_kernels_own_compiler_comes_with_an_install_and_drains_no_converged_host(host):
    hosts.build_tools(host)
    hosts.package(host, "linux-image-generic", "1")
    host.write(f"/boot/config-{KERNEL}", 'CONFIG_CC_VERSION_TEXT="x86_64-linux-gnu-gcc-12 (Ubuntu 12.3.0-1) 12.3.0"')
    assert installs(step(host, "ofed")) == ["gcc-12", "linux-headers-generic=1", "doca-ofed=3.2.3-1"]
    hosts.package(host, "doca-ofed", "3.2.3-1")
    assert not step(host, "ofed", ofed_source="nvidia").disruptive


def test_dkms_is_left_alone_on_a_stack_that_is_not_ours(host):
    override = "/etc/dkms/nvidia.conf"
    hosts.working_stack(host)
    assert steps(host)["peermem_build"].items == []
    write_files(host, steps(host, nvidia_driver_source="nvidia")["peermem_build"])
    planned = step(host, "peermem_build")
    assert list(map(str, planned.items)) == [f"delete {override}"]
    assert not planned.disruptive


@pytest.mark.parametrize(("tool", "expected"), [("update-initramfs", "update-initramfs"), ("dracut", "dracut")])
def test_debians_initramfs_is_rebuilt_by_the_tool_that_it_has(host, tool, expected):
    host.write(f"/usr/sbin/{tool}", "")
    host.write(f"/boot/initrd.img-{KERNEL}", "")
    host.write(paths.OFED_RECORD, '{"schema": 1, "source": "nvidia"}')
    stale = {"boot": {**probe(str(host.root))["boot"], "initramfs_stale": True}}
    assert initramfs_command(as_host(host, facts=stale))[0] == expected
