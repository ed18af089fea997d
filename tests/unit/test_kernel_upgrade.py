"""The kernel's hold, and a deliberate upgrade."""

import re
from dataclasses import replace

import pytest

from lab import hosts
from lab.host_tree import KERNEL, HostTree
from lab.steps import OFFERED, as_host, commands, install_doca, installs, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.planners.rdma_kernel import outcome
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.progress import Memory, Run

NEWER = "6.8.0-100-generic"
PARTS = ["linux-headers-{}", "linux-image-{}", "linux-modules-extra-{}"]
UPGRADE = {"rdma_kernel_upgrade": NEWER}
EL_OLD, EL_NEW = "5.14.0-570.el9", "5.14.0-611.el9"


def boots(host, release):
    host.write("/boot/grub/grub.cfg", f"menuentry 'Linux' {{\n linux /boot/vmlinuz-{release}\n}}")


def add_packages(host, release):
    for part in PARTS:
        hosts.package(host, part.format(release), "1")


def install_newer(host, *modules):
    add_packages(host, NEWER)
    boots(host, NEWER)
    host.write(f"/lib/modules/{NEWER}/modules.dep", "\n".join(modules))


def build_newer(host, peermem_needs="updates/nvidia.ko"):
    install_newer(host, "updates/mlx_compat.ko:", "updates/nvidia.ko:", f"updates/nvidia-peermem.ko: {peermem_needs}")
    host.write(f"/usr/src/ofa_kernel/x86_64/{NEWER}/Module.symvers", "0x1\tib_register_peer_memory_client")
    for tree in ("mlnx-ofed-kernel/25.10", f"nvidia/{hosts.DRIVER}"):
        built = f"/var/lib/dkms/{tree}/{NEWER}/x86_64"
        host.write(f"{built}/log", "")
        host.link(f"/var/lib/dkms/{tree.partition('/')[0]}/kernel-{NEWER}-x86_64", built)


@pytest.fixture
def working(host):
    hosts.working_stack(host)
    add_packages(host, KERNEL)
    boots(host, KERNEL)
    return host


def test_the_new_kernel_gets_the_parts_that_the_running_one_has(working):
    planned = step(working, "rdma_kernel", **UPGRADE)
    assert str(planned.items[0]) == f"write {paths.KERNEL_UPGRADE}"
    assert installs(planned) == [part.format(NEWER) for part in PARTS]
    assert planned.disruptive
    assert not planned.reboot


def test_on_el_the_hold_moves_to_the_new_kernel_first(tmp_path):
    host = HostTree(tmp_path, system=("rocky", "9.6"))
    host.files("/proc/sys/kernel", osrelease=f"{EL_OLD}.x86_64")
    host.write(f"/lib/modules/{EL_OLD}.x86_64/modules.dep", "")
    host.write(paths.DNF_LOCKS, "slurm-0:24.11-1.*")
    boots(host, f"{EL_OLD}.x86_64")
    for name in ("kernel", "kernel-core", "kernel-modules", "python3-dnf-plugin-versionlock"):
        hosts.package(host, name, EL_OLD)
    names = ["kernel", "kernel-core", "kernel-devel", "kernel-modules"]
    variables = {"rdma_kernel_upgrade": f"{EL_NEW}.x86_64", "rdma_kernel_hold": True}
    planned = step(host, "rdma_kernel", offered={name: [EL_NEW] for name in names}, **variables)
    assert installs(planned) == [f"{name}-{EL_NEW}" for name in names]
    assert str(planned.items[0]) == f"write {paths.DNF_LOCKS}"
    assert {f"kernel-core-0:{EL_NEW}.*", "slurm-0:24.11-1.*"} <= set(planned.files[paths.DNF_LOCKS].splitlines())
    write_files(host, planned)
    assert EL_NEW not in step(host, "rdma_kernel_restore", **variables).files[paths.DNF_LOCKS]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"rdma_kernel_upgrade": "6.8.0-9-generic"}, f"but the host has {KERNEL}"),
        (
            {"rdma_kernel_upgrade": "6.17.0-1029-nvidia-64k", "ofed_source": "nvidia", "ofed_version": "3.2.3"},
            "is not expected to compile",
        ),
        ({**UPGRADE, "offered": {**OFFERED, f"linux-headers-{NEWER}": []}}, f"does not offer linux-headers-{NEWER}"),
    ],
    ids=["older", "too new for DOCA", "no headers"],
)
def test_an_upgrade_that_cannot_work_is_refused(working, variables, cause):
    (error,) = step(working, "rdma_kernel", **variables).errors
    assert cause in error


def test_so_is_one_on_a_host_that_boots_from_elsewhere(working):
    working.path("/boot/grub/grub.cfg").unlink()
    working.write(f"/boot/vmlinuz-{KERNEL}", "")
    assert "No GRUB configuration" in step(working, "rdma_kernel", **UPGRADE).errors[0]
    assert step(working, "rdma_kernel", **UPGRADE, rdma_preflight_ignore="next_kernel").errors == []


def test_an_image_cannot_be_upgraded():
    with pytest.raises(InputError, match="is for a running host"):
        normalise({**UPGRADE, "rdma_image": True})


def test_what_dkms_left_out_is_built_before_any_reboot(working):
    install_newer(working)
    now = Run(as_host(working, **UPGRADE), Memory()).start("rdma_kernel")
    assert [(item.name, item.kernel) for item in now.items] == [("build_ofed", NEWER), ("build_driver", NEWER)]
    assert not now.reboot


def test_a_stub_for_the_new_kernel_is_built_again(working):
    build_newer(working, peermem_needs="")
    assert commands(step(working, "rdma_kernel", **UPGRADE))[0].startswith("dkms build --force -m nvidia")


def test_a_prebuilt_driver_that_the_new_kernel_lacks_stops_it(host):
    hosts.driver(host, dkms=False)
    install_newer(host)
    assert "has no module nvidia" in step(host, "rdma_kernel", **UPGRADE).errors[0]


def test_a_boot_loader_that_stays_with_the_old_kernel_stops_it(working):
    build_newer(working)
    boots(working, KERNEL)
    assert f"The boot loader takes {KERNEL}" in step(working, "rdma_kernel", **UPGRADE).errors[0]


def test_the_reboot_is_owed_until_the_kernel_runs(working):
    build_newer(working)
    host = as_host(working, **UPGRADE)
    assert Run(host, Memory()).start("rdma_kernel").reboot
    assert (
        Run(replace(host, settings=normalise({**UPGRADE, "rdma_drain": "slurm"})), Memory()).start("rdma_kernel").drain
    )
    assert "reboot_pending" in hosts.ids(hosts.findings(working, **UPGRADE))
    assert "reboot_pending" not in hosts.ids(hosts.findings(working))

    memory = Run(host, Memory()).before_reboot(only_if_owed=False).memory
    with pytest.raises(InputError, match=f"came back with kernel {KERNEL}"):
        Run(host, memory).refresh(rebooted=True)
    working.files("/proc/sys/kernel", osrelease=NEWER)
    memory = Run(as_host(working, **UPGRADE), memory).refresh(rebooted=True).memory
    assert not Run(as_host(working, **UPGRADE), memory).start("rdma_kernel").pending


def test_only_what_the_upgrade_installed_is_taken_away(working):
    hosts.package(working, f"linux-image-{NEWER}", "1")
    write_files(working, step(working, "rdma_kernel", **UPGRADE))
    install_newer(working)
    restore = step(working, "rdma_kernel_restore", **UPGRADE)
    assert installs(restore, "absent") == [f"linux-headers-{NEWER}", f"linux-modules-extra-{NEWER}"]
    assert "could not be removed. Remove linux-headers-" in outcome(as_host(working), "")
    working.files("/proc/sys/kernel", osrelease=NEWER)
    assert outcome(as_host(working), "").endswith(f"{NEWER} still runs.")
    assert installs(step(working, "rdma_kernel_restore"), "absent") == []


def test_a_hold_pins_each_metapackage_and_drains_no_host(working):
    assert "nothing to hold" in step(working, "rdma_kernel", rdma_kernel_hold=True).notes[0]
    hosts.package(working, "linux-image-generic-hwe-22.04", "6.8.0-60.63")
    planned = step(working, "rdma_kernel", rdma_kernel_hold=True)
    (pin,) = planned.files.values()
    assert "linux-headers-generic-hwe-22.04 linux-generic-hwe-22.04\nPin: version 6.8.0-60.63\n" in pin
    assert not planned.disruptive


def test_the_hold_and_the_drivers_lock_can_change_in_one_run(tmp_path):
    host = HostTree(tmp_path, system=("rocky", "9.6"))
    planned = steps(host, rdma_kernel_hold=True)["rdma_kernel"]
    assert "nvidia-open-580.178.04-*" in planned.files[paths.DNF_LOCKS]
    write_files(host, planned)
    for again in steps(host, rdma_kernel_hold=True).values():
        assert f"write {paths.DNF_LOCKS}" not in map(str, again.items)


class TestDefaultHold:
    def test_it_comes_with_doca_also_from_the_ofed_role_alone(self, host):
        hosts.package(hosts.nvidia_nic(host), "linux-image-generic", "6.8.0-60.63")
        assert paths.KERNEL_PIN in steps(host)["rdma_kernel"].files
        assert paths.KERNEL_PIN not in steps(host, ofed_source="inbox")["rdma_kernel"].files
        install_doca(host)
        assert host.path(paths.KERNEL_PIN).exists()
        assert list(map(str, step(host, "rdma_kernel", rdma_kernel_hold=False).items)) == [f"delete {paths.KERNEL_PIN}"]

    def test_someone_elses_ofed_gets_none(self, working):
        hosts.package(working, "linux-image-generic", "6.8.0-60.63")
        assert step(working, "rdma_kernel").items == []

    def test_every_metapackage_that_follows_the_kernel_is_pinned_at_its_own_version(self, working):
        held = {"linux-modules-nvidia-580-server-open-generic-hwe-24.04": "6.8.0-60.63+1", "linux-tools-generic": "6.8"}
        free = ["linux-firmware", "linux-libc-dev", "linux-tools-common", f"linux-modules-nvidia-580-{KERNEL}"]
        for name, version in {**held, **dict.fromkeys(free, "1")}.items():
            hosts.package(working, name, version)
        pin = step(working, "rdma_kernel", rdma_kernel_hold=True).files[paths.KERNEL_PIN]
        assert dict(re.findall(r"Package: (.*)\nPin: version (.*)", pin)) == held

    @pytest.mark.parametrize(("on_offer", "found"), [(NEWER, [NEWER]), (KERNEL, []), (None, [])])
    def test_verify_names_the_kernel_that_it_keeps_back(self, working, on_offer, found):
        working.write(paths.KERNEL_PIN, "")
        assert hosts.subjects(hosts.findings(working, {"kernel_on_offer": on_offer}), "kernel_update_held") == found
        assert "kernel updates" in hosts.verdict(working)["unchecked"]


@pytest.mark.parametrize(
    ("by_metapackage", "of_series", "expected"),
    [
        ([NEWER], [], NEWER),
        ([KERNEL], [], None),
        (["6.14.0-30-generic"], [NEWER], "6.14.0-30-generic"),
        (["7.0.0-38-generic"], [NEWER, "6.8.0-200-lowlatency-generic"], NEWER),
    ],
)
def test_latest_is_the_newest_kernel_for_which_doca_is_expected_to_compile(
    working, by_metapackage, of_series, expected
):
    def ask(question):
        names = [f"linux-image-{release}" for release in of_series] if question.get("kernels") else question["names"]
        return {"versions": {name: ["1"] for name in names}, "kernels": by_metapackage, "error": None}

    hosts.package(working, "doca-ofed", "3.2.3-1")
    host = replace(as_host(working, rdma_kernel_upgrade="latest"), ask_repository=ask)
    planned = chain.plan_steps(host, ["rdma_kernel"])["rdma_kernel"]
    assert installs(planned) == [part.format(expected) for part in PARTS if expected]
    assert any("7.0.0-38-generic is left out" in note for note in planned.notes) == (
        "7.0.0-38-generic" in by_metapackage
    )
