"""Which repositories and packages each kind of host gets."""

import pytest

from lab import hosts
from lab.host_tree import KERNEL, HostTree
from lab.shell import write
from lab.steps import DRIVERS, FINGERPRINT, OFFERED, as_host, commands, installs, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe import packages, tools, tree

DOCA = "https://linux.mellanox.com/public/repo/doca/3.2.3"
CUDA = "https://developer.download.nvidia.com/compute/cuda/repos"
PIN = paths.APT_PREFERENCES.format("cuda")
NVSWITCH = {"vendor": "10de", "device": "22a3", "pci_class": "068000"}


@pytest.fixture
def host(host):
    return hosts.nvidia_nic(host)


@pytest.mark.parametrize("branch", [570, 580, 595, 620])
@pytest.mark.parametrize(
    ("architecture", "doca_architecture", "cuda_architecture"),
    [("x86_64", "x86_64", "x86_64"), ("aarch64", "arm64-sbsa", "sbsa")],
)
@pytest.mark.parametrize(
    ("system", "doca", "cuda"),
    [
        (("ubuntu", "22.04"), "ubuntu22.04", "ubuntu2204"),
        (("ubuntu", "24.04"), "ubuntu24.04", "ubuntu2404"),
        (("debian", "12"), "debian12", "debian12"),
        (("debian", "13"), "debian13", "debian13"),
        (("rocky", "9.6"), "rhel9", "rhel9"),
        (("rhel", "10.0"), "rhel10", "rhel10"),
    ],
)
def test_every_supported_host(tmp_path, system, doca, cuda, architecture, doca_architecture, cuda_architecture, branch):
    host = HostTree(tmp_path, system=system, architecture=architecture)
    hosts.rails(host, hosts.gpu_switches(host, 1))
    host.card(host.socket(0), **NVSWITCH)
    host.write(f"{hosts.MODULES}/build/Makefile", "")
    offered = {**OFFERED, "nvidia-fabricmanager-570": DRIVERS[:1], "nvidia-fabric-manager": DRIVERS[:1]}
    planned = steps(host, offered=offered, nvidia_driver_branch=branch)
    assert [error for each in planned.values() for error in each.errors] == []
    assert f"{DOCA}/{doca}/{doca_architecture}/" in "".join(planned["ofed"].files.values())
    assert f"{CUDA}/{cuda}/{cuda_architecture}/" in "".join(planned["nvidia_driver"].files.values())
    is_rpm = doca.startswith("rhel")
    at, version = (
        "-" if is_rpm else "=",
        {570: "570.211.01-1", 580: "580.178.04-1", 595: "595.91.07-1", 620: "620.40.02-1"}[branch],
    )
    old_manager = "nvidia-fabric-manager" if is_rpm else "nvidia-fabricmanager-570"
    manager = old_manager if branch == 570 else "nvidia-fabricmanager"
    assert installs(planned["ofed"])[-1] == f"doca-ofed{at}3.2.3-1"
    assert installs(planned["nvidia_driver"])[-2:] == [f"nvidia-open{at}{version}", f"{manager}{at}{version}"]


@pytest.mark.parametrize(
    ("system", "kernel", "headers"),
    [
        (("ubuntu", "24.04"), "6.8.0-60-generic", "linux-headers-6.8.0-60-generic"),
        (("rocky", "9.6"), "5.14.0-570.el9.x86_64", "kernel-devel-5.14.0-570.el9*"),
        (("rocky", "9.6"), "5.14.0-570.el9.aarch64+64k", "kernel-64k-devel-5.14.0-570.el9*"),
    ],
)
def test_the_headers_are_the_running_kernels(tmp_path, system, kernel, headers):
    host = hosts.nvidia_nic(HostTree(tmp_path, system=system))
    host.write("/proc/sys/kernel/osrelease", kernel)
    host.files(f"/lib/modules/{kernel}", **{"modules.dep": ""})
    host.files("/lib/modules/9.0.0", **{"modules.dep": "", "build/Makefile": ""})
    assert headers in installs(step(host, "ofed", offered=None))


@pytest.mark.parametrize(
    ("device", "variables", "expected"),
    [
        ("2330", {}, ["nvidia-open=580.178.04-1"]),
        ("1db5", {}, ["cuda-drivers=580.178.04-1"]),
        ("2330", {"nvidia_driver_modules": "proprietary"}, ["cuda-drivers=580.178.04-1"]),
        ("2330", {"nvidia_driver_version": "580.95.05"}, ["nvidia-open=580.95.05-1"]),
        ("2941", {}, ["nvidia-open=580.178.04-1", "nvidia-imex=580.178.04-1"]),
    ],
    ids=["H100", "V100", "by request", "exact", "GB200"],
)
def test_the_gpu_decides_the_packages(host, device, variables, expected):
    hosts.gpu_switches(host, 1, device=device)
    hosts.build_tools(host)
    assert installs(steps(host, **variables)["nvidia_driver"]) == expected


def test_modules_that_the_gpu_cannot_use_are_refused(host):
    hosts.gpu_switches(host, 1, device="2901")
    (error,) = steps(host, nvidia_driver_modules="proprietary")["nvidia_driver"].errors
    assert "Open modules are called for by the B200 GPUs" in error


def test_a_b200_gets_nvlsm_and_ib_umad(host):
    hosts.gpu_switches(host, 1, device="2901")
    host.nic("mlx5_0", host.socket(0), pci={"vpd": b"SMDL=SW_MNG"})
    planned = steps(host)["nvidia_driver"]
    assert installs(planned)[-2:] == ["nvidia-fabricmanager=580.178.04-1", "nvlsm=2025.06.5-1"]
    assert "Package: nvlsm\nPin: version 2025.06.5-*\n" in planned.files[PIN]
    assert planned.files["/etc/modules-load.d/gpufabric-nvlsm.conf"].endswith("\nib_umad\n")


def test_a_driver_waits_for_its_fabric_manager(host):
    host.card(host.socket(0), **NVSWITCH)
    planned = steps(host, offered={**OFFERED, "nvidia-fabricmanager": ["580.95.05-1"]})["nvidia_driver"]
    assert installs(planned)[-2:] == ["nvidia-open=580.95.05-1", "nvidia-fabricmanager=580.95.05-1"]


def test_a_newer_driver_changes_nothing(host):
    hosts.working_stack(host)
    hosts.package(host, "nvidia-open", "580.95.05-1")
    write_files(host, step(host, "nvidia_driver", nvidia_driver_source="nvidia"))
    assert step(host, "nvidia_driver").items == []


def test_inbox_needs_no_repository_and_takes_open_modules(host):
    planned = steps(host, ofed_source="inbox")
    assert "rdma-core" in installs(planned["ofed"])
    assert list(planned["ofed"].files) == ["/var/lib/gpufabric/ofed.json"]
    assert installs(planned["nvidia_driver"])[-1] == "nvidia-open=580.178.04-1"
    assert planned["peermem"].files == {}


def test_someone_elses_stack_is_left_as_it_is(host):
    hosts.working_stack(host)
    assert [steps(host)[name].items for name in ("ofed", "nvidia_driver")] == [[], []]


def test_a_half_finished_install_of_ours_is_finished(host):
    write_files(host, step(host, "ofed"))
    hosts.package(host, "mlnx-ofed-kernel-utils", "25.10-1")
    host.write("/var/lib/dpkg/updates/0001", "")
    planned = step(host, "ofed")
    assert commands(planned) == ["dpkg --configure --pending"]
    assert installs(planned)[-1] == "doca-ofed=3.2.3-1"


def test_a_package_whose_build_failed_moves_with_its_set(host):
    hosts.build_tools(host)
    hosts.ofed(host)
    host.append(
        "/var/lib/dpkg/status", "Package: nvidia-dkms\nStatus: install ok half-configured\nVersion: 595.91.07-1\n"
    )
    planned = step(host, "nvidia_driver", offered={**OFFERED, "nvidia-dkms": DRIVERS})
    assert installs(planned) == ["nvidia-open=580.178.04-1", "nvidia-dkms=580.178.04-1"]


def test_the_driver_is_not_built_before_ofed(host):
    (error,) = step(host, "nvidia_driver").errors
    assert f"OFED is not built for {KERNEL}" in error


def test_a_key_with_another_fingerprint_is_never_written(host):
    planned = step(host, "ofed", ofed_key_fingerprints=None)
    assert FINGERPRINT in planned.errors[0]
    assert not any("keyrings/" in path for path in planned.files)


def test_other_peoples_dnf_locks_are_kept(tmp_path):
    host, locks = hosts.nvidia_nic(HostTree(tmp_path, system=("rocky", "9.6"))), "/etc/dnf/plugins/versionlock.list"
    host.write(locks, "slurm-0:24.11-1.*")
    write_files(host, steps(host, offered={**OFFERED, "kernel-devel": [KERNEL]})["nvidia_driver"])
    lines = steps(host, nvidia_driver_branch=595)["nvidia_driver"].files[locks].splitlines()
    assert [line for line in lines if line.startswith(("slurm", "nvidia-open"))] == [
        "slurm-0:24.11-1.*",
        "nvidia-open-595.91.07-*",
    ]


def test_a_version_of_two_parts_is_locked_as_a_whole_one(host):
    hosts.working_stack(host)
    variables = {"nvidia_driver_source": "nvidia", "nvidia_driver_version": "580.95"}
    planned = step(host, "nvidia_driver", **variables)
    assert installs(planned) == ["nvidia-open=580.95.05-1"]
    assert "Pin: version 580.95.05-*\n" in planned.files[PIN]
    exact = step(host, "nvidia_driver", offered={"nvidia-open": ["580.95-1", *DRIVERS]}, **variables)
    assert "Pin: version 580.95-*\n" in exact.files[PIN]


@pytest.mark.parametrize("variables", [{"nvidia_driver_version": "580.95"}, {}])
def test_a_lock_of_two_parts_is_mended_without_moving_the_driver(host, variables):
    hosts.working_stack(host)
    hosts.package(host, "nvidia-open", "580.95.05-1")
    host.write(paths.APT_SOURCE.format("cuda"), "")
    host.write(
        paths.DRIVER_RECORD, '{"schema": 1, "source": "nvidia", "version": "580.95", "members": ["nvidia-open"]}'
    )
    planned = step(host, "nvidia_driver", offered={"nvidia-open": ["580.95.99-1", *DRIVERS]}, **variables)
    assert "Pin: version 580.95.05-*\n" in planned.files[PIN]
    assert not planned.disruptive


def test_a_release_wins_over_its_candidate(host):
    planned = step(host, "ofed", offered={"doca-ofed": ["3.2.3-1", "3.2.3~rc2-1"]})
    assert installs(planned)[-1] == "doca-ofed=3.2.3-1"


def test_only_a_change_of_version_may_remove_other_packages_and_says_so(host):
    assert not any("remove" in str(item) for planned in steps(host).values() for item in planned.items)
    hosts.working_stack(host)
    hosts.package(host, "nvidia-open", "580.95.05-1")
    planned = step(host, "nvidia_driver", nvidia_driver_source="nvidia", nvidia_driver_branch=595)
    assert planned.items[-1].replaces
    assert str(planned.items[-1]) == "install nvidia-open=595.91.07-1, and remove what conflicts with that"


@pytest.mark.parametrize("rpm", ["echo 'rpmdb open failed' >&2; exit 1", "exec sleep 60"], ids=["fails", "hangs"])
def test_a_package_list_that_cannot_be_read_is_not_an_empty_one(tmp_path, monkeypatch, rpm):
    host = HostTree(tmp_path / "host", system=("rocky", "9.6"))
    host.write("/etc/redhat-release", "")
    monkeypatch.setattr(tools, "_PATH", str(tmp_path))
    run = tools.run  # a copy of a host would run no command
    monkeypatch.setattr(tools, "run", lambda _, *argv: run(tree.Tree("/"), *argv))
    monkeypatch.setattr(tools, "_SECONDS", 0.2 if "sleep" in rpm else 60)

    def read_with(script):
        write(tmp_path / "rpm", f"#!/bin/sh\nPATH=/bin:/usr/bin\n{script}\n", 0o755)
        copy = tree.Tree(str(host.root))
        return {"packages": packages.read_packages(copy, [])[0], "read_failures": copy.failures}

    broken = as_host(host, facts=read_with(rpm))
    planned = step(host, "ofed", facts=broken.facts)
    assert "The installed packages cannot be listed: `rpm`" in planned.errors[0]
    assert planned.items == []
    assert "unreadable" in {item["id"] for item in verify(broken.facts, broken.settings)["findings"]}
    monkeypatch.setattr(tools, "_SECONDS", 60)
    assert read_with("echo doca-ofed 3.2.3-1 1700000000") == {"packages": {"doca-ofed": "3.2.3-1"}, "read_failures": {}}
