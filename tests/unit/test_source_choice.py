"""What `auto` installs on each kind of host, at which versions, and what it leaves alone."""

import json
from dataclasses import replace

import pytest

from lab import hosts
from lab.host_tree import ROCE, HostTree
from lab.steps import DRIVERS, OFFERED, as_host, install_doca, installs, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.plugin_utils._controller.install import sources
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.preflight import preflight

CONNECTX, BROADCOM = {}, {"vendor": "14e4", "device": "1760"}
INTEL, EFA = {"vendor": "8086", "device": "1592"}, {"vendor": "1d0f", "device": "efa1"}
NOBLE, ROCKY = ("ubuntu", "24.04"), ("rocky", "9.8")


def with_nics(host, *kinds, **gpu):
    for number, (switch, kind) in enumerate(zip(hosts.gpu_switches(host, len(kinds), **gpu), kinds)):
        host.nic(f"rdma{number}", switch, ROCE, address=f"192.0.2.{number * 16 + 2}/28", **kind)
    return host


def running(root, kernel, system=NOBLE):
    host = with_nics(HostTree(root, system=system), CONNECTX)
    host.write("/proc/sys/kernel/osrelease", kernel)
    host.write(f"/lib/modules/{kernel}/modules.dep", "")
    return host


def source(host, **variables):
    return sources.of_rdma_stack(as_host(host, **variables)).source


def add_verbs(host):
    for name in ("rdma-core", "ibverbs-providers"):
        hosts.package(host, name, "50.0-2")


@pytest.mark.parametrize("kinds", [[BROADCOM], [INTEL], [EFA], [CONNECTX, CONNECTX, INTEL], []])
def test_doca_goes_only_where_every_rdma_device_is_nvidias(host, kinds):
    planned = steps(with_nics(host, *kinds))
    assert "rdma-core" in installs(planned["ofed"])
    assert not any("doca" in spec for spec in installs(planned["ofed"]))
    assert ("another vendor's RDMA devices" if kinds else "no NIC from NVIDIA") in planned["ofed"].choice
    assert paths.KERNEL_PIN not in planned["rdma_kernel"].files


def test_it_goes_onto_nvidias_nics_and_into_images(host):
    assert source(host, rdma_image=True) == source(host, rdma_nic_model="cx7_ib") == "nvidia"
    with_nics(host, CONNECTX)
    host.card(host.socket(0), pci_class="020000", **INTEL)  # it has no RDMA device
    assert source(host) == "nvidia"


def test_the_card_that_manages_nvswitches_is_no_reason_for_it(host):
    host.nic("mlx5_0", host.socket(0), pci={"vpd": b"SMDL=SW_MNG"})
    assert source(host) == "inbox"


def test_nor_is_one_card_among_rails_whose_driver_is_not_installed_yet(host):
    hosts.nvidia_nic(host)
    for _ in range(2):
        host.card(host.socket(0), pci_class="020000", **BROADCOM)
    assert source(host) == "inbox"


def test_asked_for_beside_another_vendors_device_it_stops(host):
    with_nics(host, CONNECTX, BROADCOM)
    (error,) = step(host, "ofed", ofed_source="nvidia").errors
    assert "the RDMA device rdma1" in error
    assert step(host, "ofed", ofed_source="nvidia", rdma_preflight_ignore="ofed_dependents").errors == []


@pytest.mark.parametrize("kind", ["dkms", "prebuilt", "no file"])
def test_a_host_with_gpudirect_gets_no_package(host, kind):
    add_verbs(with_nics(host, CONNECTX))
    hosts.driver(host, stub=True, dkms=kind == "dkms")
    if kind == "no file":
        host.write(f"{hosts.MODULES}/modules.dep", "")
    preflight(as_host(host))
    planned = steps(host)
    assert "has GPUDirect already, through DMA-BUF" in planned["ofed"].choice
    assert not any(each.disruptive or installs(each) for each in planned.values())
    write_files(host, planned["ofed"])
    host.path("/proc/driver/nvidia/version").unlink()
    assert source(host) == "inbox"  # a driver that is broken for a day brings no DOCA


def test_a_driver_without_gpudirect_gets_doca_or_a_stop(host):
    with_nics(host, CONNECTX)
    hosts.driver(host, stub=True)
    host.write("/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {hosts.DRIVER}  R")
    assert source(host) == "nvidia"
    host.path(f"/var/lib/dkms/nvidia/{hosts.DRIVER}/source").rename(host.path("/gone"))
    host.write(f"{hosts.MODULES}/modules.dep", "")
    with pytest.raises(InputError, match=r"has no files on this host.*ofed_source=inbox"):
        preflight(as_host(host))


def test_amds_driver_counts_too(host):
    gpu = host.gpu(host.socket(0), vendor="1002", device="74a1", pci_class="120000")
    host.nic("mlx5_0", host.socket(0))
    assert source(host) == "nvidia"
    host.link(f"{gpu.directory}/driver", "/sys/bus/pci/drivers/amdgpu")
    assert source(host) == "inbox"


@pytest.mark.parametrize(
    ("path", "broken", "healthy", "package"),
    [
        ("/etc/fstab", "a:/ /data nfs noauto,rdma,port=20049", "#a:/ /data nfs rdma\na:/rdma /b nfs tcp", "nfsrdma"),
        ("/proc/mounts", "a:/ /data nfs4 rw,proto=rdma 0 0", "a:/ /data nfs4 rw,proto=tcp 0 0", "nfsrdma"),
        ("/etc/auto.data", "* -fstype=nfs,proto=rdma a:/&", "* -fstype=nfs a:/&", "nfsrdma"),
        ("/etc/systemd/system/a.mount", "Type=nfs\nOptions=proto=rdma", "Type=nfs\nOptions=ro", "nfsrdma"),
        ("/proc/fs/nfsd/portlist", "rdma 20049", "tcp 2049", "nfsrdma"),
        ("/proc/modules", "rpcrdma 1 2 - Live 0x0", "rpcrdma 1 0 - Live 0x0", "nfsrdma"),
        ("/proc/modules", "nvme_rdma 1 8 - Live 0x0", "nvme_rdma 1 0 - Live 0x0", "nvme"),
        ("/sys/class/nvme/nvme4/transport", "rdma", "pcie", "nvme"),
        ("/etc/nvme/discovery.conf", "--transport=rdma -a 192.0.2.9", "# -t rdma\n-t tcp -a 192.0.2.9", "nvme"),
        ("/sys/kernel/config/nvmet/ports/1/addr_trtype", "rdma", "tcp", "nvme"),
    ],
)
def test_storage_over_rdma_stops_doca_unless_its_package_comes_too(host, path, broken, healthy, package):
    hosts.nvidia_nic(host).write(path, healthy)
    assert step(host, "ofed").errors == []
    host.write(path, broken)
    name = f"mlnx-{package}-dkms"
    assert f"add {name} to ofed_extra_packages" in step(host, "ofed").errors[0]
    planned = step(host, "ofed", offered={**OFFERED, name: ["25.10-1"]}, ofed_extra_packages=name)
    assert planned.errors == []
    assert installs(planned)[-1] == name


@pytest.mark.parametrize(
    ("kernel", "system", "release", "has_trial"),
    [
        ("6.8.0-147-generic", NOBLE, "3.2.3", False),
        ("6.14.0-1018-nvidia-64k", NOBLE, "3.2.3", False),
        ("5.14.0-687.5.1.el9_8.x86_64", ROCKY, "3.2.3", False),
        ("5.14.0-700.el9_9.x86_64", ROCKY, "3.2.3", True),
        ("5.15.0-1090-oracle", ("ubuntu", "22.04"), "3.2.3", True),
        ("6.17.0-1029-nvidia", NOBLE, "3.5.0", True),
        ("7.0.0-38-generic", NOBLE, "3.5.0", True),
    ],
)
def test_the_release_follows_the_kernel(tmp_path, kernel, system, release, has_trial):
    planned = step(running(tmp_path, kernel, system), "ofed", offered=None)
    assert planned.errors == []
    assert f"/doca/{release}/" in "".join(planned.files.values())
    (doca,) = (item for item in planned.items if getattr(item, "name", "") == "doca")
    assert (doca.trial.kernels if doca.trial else []) == [kernel] * has_trial


def test_a_converged_host_keeps_its_versions(host):
    with_nics(host, CONNECTX)
    offered = {**OFFERED, "doca-ofed": ["3.2.1-044418"]}
    write_files(host, step(host, "ofed", offered=offered, ofed_version="3.2.1-044418"))
    hosts.working_stack(host)
    hosts.package(host, "doca-ofed", "3.2.1-044418")
    hosts.package(host, "nvidia-open", "595.91.07-1")
    write_files(host, step(host, "nvidia_driver", nvidia_driver_source="nvidia", nvidia_driver_branch=595))
    planned = steps(host, offered=offered)
    assert not any(each.disruptive for each in planned.values())
    assert "/doca/3.2.1-044418/" in planned["ofed"].files[paths.APT_SOURCE.format("doca")]


class TestFleet:
    def planned(self, host, *peers, **variables):
        rows = [{"gpus": ["H100"], "doca": None, "driver": None, "nvlsm": None, "hosts": 1, **peer} for peer in peers]
        offered = {**OFFERED, "doca-ofed": ["3.2.3-1", "3.3.0-1", "3.5.0-1"]}
        new = replace(as_host(host, offered, **variables), peers=lambda: rows)
        planned = chain.plan_steps(new, ["ofed", "nvidia_driver"]).values()
        return [spec for each in planned for spec in installs(each) if spec.startswith(("doca-ofed", "nvidia-open"))]

    def test_a_new_host_gets_what_most_of_its_peers_run(self, host):
        usual, odd = {"doca": "3.3.0", "driver": "580.95.05", "hosts": 3}, {"doca": "3.2.3", "driver": "595.91.07"}
        assert self.planned(with_nics(host, CONNECTX), odd, usual) == ["doca-ofed=3.3.0-1", "nvidia-open=580.95.05-1"]
        assert self.planned(host, odd, usual, nvidia_driver_branch=595)[1] == "nvidia-open=595.91.07-1"

    def test_hosts_with_other_gpus_have_no_say(self, host):
        other = {"gpus": ["A100"], "doca": "3.3.0", "driver": "570.211.01"}
        assert self.planned(with_nics(host, CONNECTX), other) == ["doca-ofed=3.2.3-1", "nvidia-open=580.178.04-1"]

    def test_nor_does_a_release_that_would_not_compile(self, tmp_path):
        assert self.planned(running(tmp_path, "7.0.0-38-generic"), {"doca": "3.2.3"})[0] == "doca-ofed=3.5.0-1"


@pytest.mark.parametrize("system", [("ubuntu", "26.04"), ("ubuntu", "20.04"), ("debian", "14")])
def test_the_distributions_packages_need_no_row_in_the_table(tmp_path, system):
    host = with_nics(HostTree(tmp_path, system=system), CONNECTX)
    names = ["nvidia-headless-580-server-open", "nvidia-utils-580-server"]
    debians = dict.fromkeys(["nvidia-kernel-dkms", "nvidia-open-kernel-dkms", "libcuda1", "nvidia-smi"], DRIVERS[:1])
    distribution = {**dict.fromkeys(names, DRIVERS), **debians}
    variables = {"ofed_source": "inbox", "nvidia_driver_source": "distribution"}
    new = as_host(host, **variables)
    new.ask_repository = lambda asked: {
        "versions": {**{n: ["1"] for n in asked["names"]}, **distribution},
        "error": None,
    }
    planned = chain.plan_steps(new, chain.CHAIN)
    assert [error for each in planned.values() for error in each.errors] == []
    expected = f"{names[0]}=580.178.04-1" if system[0] == "ubuntu" else "nvidia-open-kernel-dkms=570.211.01-1"
    assert expected in installs(planned["nvidia_driver"])
    assert "set ofed_source=inbox and nvidia_driver_source=distribution" in step(host, "ofed").errors[0]


def test_a_host_with_neither_apt_nor_dnf_is_told_so(tmp_path):
    (error,) = step(HostTree(tmp_path, system=("sles", "15.6")), "ofed").errors
    assert "has neither apt nor dnf" in error


@pytest.mark.parametrize(
    ("device", "variables", "cause"),
    [
        ("1db5", {"nvidia_driver_branch": 595}, "Set nvidia_driver_branch=580"),
        ("2330", {"nvidia_driver_branch": 620, "nvidia_driver_modules": "proprietary"}, "has no proprietary modules"),
    ],
)
def test_a_branch_that_cannot_drive_the_gpus_is_refused(host, device, variables, cause):
    assert cause in steps(with_nics(host, CONNECTX, device=device), **variables)["nvidia_driver"].errors[0]


class TestRecordOfARunThatNeverFinished:
    """The operator has since installed DOCA by hand."""

    def by_hand(self, host):
        host.path(paths.APT_SOURCE.format("doca")).unlink()
        hosts.ofed(host)
        hosts.package(host, "doca-ofed", "3.3.0-1")
        return list(map(str, step(host, "ofed").items))

    @pytest.mark.parametrize("release", ["0.2.0", "today's"])
    def test_site_leaves_that_doca_alone_and_drops_the_record(self, host, release):
        write_files(host, step(hosts.nvidia_nic(host), "ofed"))
        if release == "0.2.0":
            host.write(paths.OFED_RECORD, json.dumps({"schema": 1, "source": "nvidia"}))
        work = self.by_hand(host)
        assert f"delete {paths.OFED_RECORD}" in work
        assert all(line.startswith("delete ") for line in work)

    def test_one_that_finished_is_still_managed(self, host):
        install_doca(hosts.nvidia_nic(host))
        host.path(paths.APT_SOURCE.format("doca")).unlink()
        assert list(map(str, step(host, "ofed").items)) == [f"write {paths.APT_SOURCE.format('doca')}"]


@pytest.mark.parametrize(
    ("path", "text", "clashes"),
    [
        ("cuda.list", "deb [signed-by=/usr/share/keyrings/a.gpg] {}/ ./", True),
        ("cuda.sources", "Types: deb\r\nURIs: {}\r\nSuites: ./\r\nSigned-By: /a.gpg", True),
        ("cuda.list", "deb [signed-by=/usr/share/keyrings/a.gpg] {}/ /", False),
        ("cuda.list", "# deb {}/ ./", False),
    ],
)
def test_the_operators_source_for_the_same_repository_takes_the_place_of_ours(host, path, text, clashes):
    hosts.working_stack(host)
    write_files(host, step(host, "nvidia_driver", nvidia_driver_source="nvidia"))
    url = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2404/x86_64"
    host.write(f"/etc/apt/sources.list.d/{path}", text.format(url))
    assert ("apt_source_conflict" in hosts.ids(hosts.findings(host))) == clashes
    assert (f"delete {paths.APT_SOURCE.format('cuda')}" in map(str, step(host, "nvidia_driver").items)) == clashes


def test_dnf_locks_that_are_not_utf_8_are_refused_and_not_damaged(tmp_path):
    host = hosts.nvidia_nic(HostTree(tmp_path, system=ROCKY))
    host.write(paths.DNF_LOCKS, "# gel\xf6scht\nslurm-0:24.11-1.*\n".encode("latin-1"))
    planned = steps(host)
    assert f"{paths.DNF_LOCKS} is not UTF-8" in planned["nvidia_driver"].errors[0]
    assert not any(paths.DNF_LOCKS in each.files for each in planned.values())
