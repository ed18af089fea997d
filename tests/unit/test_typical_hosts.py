"""Hosts as their vendors ship them get through, or stop before any change with the remedy."""

from dataclasses import replace

import pytest

from lab import hosts
from lab.host_tree import HostTree
from lab.steps import DRIVERS, FINGERPRINT, OFFERED, as_host, installs, step, steps, write_files
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.run.preflight import preflight
from released.cases import service

JAMMY, NOBLE, ROCKY = ("ubuntu", "22.04"), ("ubuntu", "24.04"), ("rocky", "9.6")
EPEL = paths.DNF_SOURCE.format("epel")
NVSWITCH = {"vendor": "10de", "device": "22a3", "pci_class": "068000"}


@pytest.fixture
def host(host):
    return hosts.nvidia_nic(host)


def running(root, system, kernel):
    host = hosts.nvidia_nic(HostTree(root, system=system))
    host.write("/proc/sys/kernel/osrelease", kernel)
    host.write(f"/lib/modules/{kernel}/modules.dep", "")
    return host


@pytest.mark.parametrize(
    ("package", "is_driver"),
    [
        ("linux-modules-nvidia-fs-6.14.0-1008-nvidia-64k", False),
        ("linux-image-nvidia-64k", False),
        ("nvidia-kernel-common-535", False),
        ("nvidia-driver-local-repo-ubuntu2404-580", False),
        ("linux-modules-nvidia-580-server-open-generic", True),
        ("kmod-nvidia-open-dkms", True),
        ("nvidia-kernel-open-dkms", True),
    ],
)
def test_only_a_driver_counts_as_one(host, package, is_driver):
    hosts.package(host, package, "1")
    assert (installs(steps(host)["nvidia_driver"]) == []) == is_driver


@pytest.mark.parametrize(
    ("system", "kernel", "release", "remedy"),
    [
        (JAMMY, "5.15.0-1123-azure", "3.2.3", "Boot a 6.8 kernel"),
        (JAMMY, "5.15.0-190-generic", "3.2.3", "Boot a 6.8 kernel"),
        (NOBLE, "6.17.0-1018-nvidia-64k", "3.2.1-044418", "ofed_version=3.5.0"),
        (NOBLE, "7.0.0-1004-nvidia-64k", "3.2.3", "ofed_version=3.5.0"),
        (NOBLE, "7.0.0-38-generic", "3.2.3", "ofed_version=3.5.0"),
        (NOBLE, "7.0.0-1012-azure", "3.2.3", "ofed_version=3.5.0"),
        (NOBLE, "6.17.0-1029-nvidia", "3.2.3", "ofed_version=3.5.0"),
        (NOBLE, "6.8.0-147-generic", "2.10.0", "ofed_version=3.2.3"),
        (ROCKY, "5.14.0-687.5.1.el9_8.x86_64", "3.2.2", "ofed_version=3.2.3"),
        (JAMMY, "5.15.0-1122-azure", "3.2.3", None),
        (JAMMY, "5.15.0-185-generic", "3.2.3", None),
        (NOBLE, "6.8.0-1200-azure", "3.2.3", None),
        (NOBLE, "6.14.0-1018-nvidia-64k", "3.2.3", None),
        (NOBLE, "6.17.0-1029-nvidia-64k", "3.4.1", None),
    ],
)
def test_a_doca_that_would_not_compile_is_refused(tmp_path, system, kernel, release, remedy):
    host = running(tmp_path, system, kernel)
    errors = step(host, "ofed", offered=None, ofed_version=release).errors
    assert [remedy in error for error in errors] == ([True] if remedy else [])
    assert step(host, "ofed", offered=None, ofed_version=release, rdma_preflight_ignore="doca_kernel").errors == []


def test_a_prebuilt_driver_is_refused_before_ofed_goes_in(host):
    hosts.driver(host, stub=True, dkms=False)
    with pytest.raises(InputError, match="prebuilt module, which DKMS cannot rebuild against DOCA-OFED"):
        preflight(as_host(host))
    for remedy in ({"nvidia_driver_source": "nvidia"}, {"rdma_gpudirect": "dmabuf"}):
        assert steps(host, **remedy)["nvidia_driver"].errors == []
    hosts.dkms_tree(host, "nvidia", hosts.DRIVER)
    assert steps(host)["nvidia_driver"].errors == []


def test_another_kernels_symbols_do_not_count_in_the_layout_of_doca_3_2(host):
    hosts.driver(host)
    tree = "/usr/src/ofa_kernel-dkms/x86_64/6.8.0-31-generic"
    host.write(f"{tree}/Module.symvers", "0x1234abcd\tib_register_peer_memory_client\tib_uverbs\tEXPORT_SYMBOL")
    host.link("/usr/src/ofa_kernel/default", tree)
    host.write("/usr/bin/ofed_info", "")
    assert "peermem_mismatch" in hosts.ids(hosts.findings(host))
    assert probe(str(host.root), kernel="6.8.0-31-generic")["peer_memory"]["offered"]


def test_the_libraries_of_the_nvswitches_come_with_a_new_driver_alone(host):
    host.card(host.socket(0), **NVSWITCH)
    variables = {"offered": {**OFFERED, "libnvidia-nscq": DRIVERS}, "nvidia_driver_source": "nvidia"}
    assert installs(steps(host, **variables)["nvidia_driver"])[-1] == "libnvidia-nscq=580.178.04-1"
    hosts.working_stack(host)
    for name in ("nvidia-open", "nvidia-fabricmanager"):
        hosts.package(host, name, "580.95.05-1")
    assert installs(step(host, "nvidia_driver", **variables)) == []


class TestEnterpriseLinux:
    @pytest.mark.parametrize(
        ("kernel", "name", "expected"),
        [
            ("5.14.0-570.el9.x86_64", "kernel", ["kernel-devel", "kernel-devel-matched"]),
            ("5.14.0-570.el9.aarch64+64k", "kernel-64k", ["kernel-64k-devel", "kernel-64k-devel-matched"]),
            ("5.14.0-570.el9uek.x86_64", "kernel-uek", ["kernel-uek-devel"]),
        ],
    )
    def test_dkms_gets_the_running_kernels_headers(self, tmp_path, kernel, name, expected):
        host = running(tmp_path, ROCKY, kernel)
        planned = step(host, "ofed", offered=None, facts={"packages": {f"{name}-core": "5.14.0-570.el9"}})
        assert [spec.partition("-5.14.0-570.el9")[0] for spec in installs(planned) if "devel" in spec] == expected

    def test_uek_8_needs_its_compiler(self, tmp_path):
        host = running(tmp_path, ("ol", "9.6"), "6.12.0-1.23.3.el9uek.x86_64")
        assert "need gcc-toolset-14" in step(host, "ofed", offered=None).errors[0]
        assert step(host, "ofed", offered=None, facts={"packages": {"gcc-toolset-14": "14.0-1"}}).errors == []

    def test_a_doca_from_before_dkms_is_refused(self, tmp_path):
        (error,) = step(
            hosts.nvidia_nic(HostTree(tmp_path, system=ROCKY)), "ofed", offered=None, ofed_version="3.1.0"
        ).errors
        assert "Set ofed_version to 3.2.0 or newer" in error

    def test_epel_comes_only_where_no_source_has_dkms_and_goes_when_told(self, tmp_path):
        host = hosts.nvidia_nic(HostTree(tmp_path, system=ROCKY))
        host.write(f"{hosts.MODULES}/build/Makefile", "")
        assert EPEL not in step(host, "ofed").files
        planned = step(host, "ofed", offered={**OFFERED, "dkms": []}, rdma_epel_key_fingerprints=FINGERPRINT)
        assert planned.errors == []
        assert "baseurl=https://dl.fedoraproject.org/pub/epel/9/Everything/x86_64/\n" in planned.files[EPEL]
        write_files(host, planned)
        assert not any("epel" in str(item) for item in step(host, "ofed").items)
        assert f"delete {EPEL}" in map(str, step(host, "ofed", rdma_epel=False).items)

    def test_epels_key_must_be_fedoras(self, tmp_path):
        host = hosts.nvidia_nic(HostTree(tmp_path, system=ROCKY))
        errors = step(host, "ofed", offered={**OFFERED, "dkms": []}).errors
        assert "not FF8AD1344597106ECE813B918A3872BF3228467C" in errors[0]


class TestNvlinkServices:
    @pytest.fixture
    def hgx(self, host):
        hosts.gpu_switches(host, 1, device="2941")
        host.card(host.socket(0), **NVSWITCH)
        hosts.working_stack(host)
        host.write("/run/systemd/system/present", "")
        return host

    @pytest.mark.parametrize(
        ("name", "expected"), [("nvidia-fabricmanager", "fabric_manager_down"), ("nvidia-imex", "imex_down")]
    )
    def test_a_dead_one_is_found(self, hgx, name, expected):
        service(hgx, name)
        assert expected not in hosts.ids(hosts.findings(hgx))
        hgx.path(f"/run/systemd/units/invocation:{name}.service").unlink()
        assert expected in hosts.ids(hosts.findings(hgx))
        hosts.load(hgx, "nouveau")
        assert {"reboot_pending", expected} & hosts.found_by_site(hgx) == {"reboot_pending"}

    def test_our_fabric_manager_is_started_after_the_reboot(self, hgx):
        service(hgx, "nvidia-fabricmanager", running=False)
        assert "nvidia-fabricmanager" not in str(step(hgx, "peermem").items)
        hgx.write(paths.DRIVER_RECORD, '{"schema": 1, "source": "nvidia", "state": "installed"}')
        started = step(hgx, "peermem").items[-1]
        assert (started.name, started.state) == ("nvidia-fabricmanager", "started")


class TestRehearsal:
    def objections(self, host, added=(), removed=(), changed=(), **variables):
        outcome = {"added": list(added), "changed_versions": list(changed), "removed": list(removed), "error": None}
        try:
            preflight(replace(as_host(host, **variables), resolve=lambda _: outcome))
        except InputError as error:
            return str(error)
        return ""

    @pytest.mark.parametrize("name", ["linux-image-6.8.0-100-generic", "kernel-core", "kernel-64k-core", "kernel-uek"])
    def test_a_new_kernel_stops_it(self, host, name):
        assert f"a new kernel ({name})" in self.objections(host, added=["dkms", name])
        assert self.objections(host, added=[name], rdma_preflight_ignore="new_kernel") == ""

    @pytest.mark.parametrize(
        "name", ["slurm-wlm", "nvidia-container-toolkit", "linux-image-nvidia-64k", "linux-modules-nvidia-fs-6.8.0-9"]
    )
    def test_a_removal_stops_it(self, host, name):
        assert f"would remove {name}." in self.objections(host, removed=["nvidia-dkms-535", name])

    @pytest.mark.parametrize("how", ["added", "changed"])
    def test_the_firmware_updater_stops_it(self, host, how):
        assert "flashes the NICs' firmware" in self.objections(host, **{how: ["mlnx-fw-updater"]})
        assert self.objections(host, **{how: ["mlnx-fw-updater"]}, rdma_preflight_ignore="firmware") == ""

    def test_each_step_is_resolved_with_only_the_sources_that_it_will_have(self, host):
        asked = []

        def resolve(transaction):
            asked.append(sorted(path for path in transaction["files"] if path.endswith(".list")))
            return {"added": [], "changed_versions": [], "removed": [], "error": None}

        preflight(replace(as_host(host), resolve=resolve))
        doca, cuda = (paths.APT_SOURCE.format(name) for name in ("doca", "cuda"))
        assert asked == [[doca], [cuda, doca]]

    def test_parts_of_the_old_stack_may_go(self, host):
        added = ["kernel-devel-matched", "kernel-mft-dkms", "linux-headers-6.8.0-100-generic"]
        removed = ["libnvidia-compute-535", "librdmacm1t64", "cuda-drivers", "kmod-nvidia-latest-dkms"]
        assert self.objections(host, added, removed) == ""


class TestProxy:
    @pytest.mark.parametrize("system", [NOBLE, ROCKY])
    def test_its_password_is_in_no_plan_and_stays_in_no_image(self, tmp_path, system):
        host, proxy = hosts.nvidia_nic(HostTree(tmp_path, system=system)), "http://ops:hunter2@proxy.example.org:3128"
        planned = step(host, "ofed", rdma_proxy=proxy)
        assert "hunter2" not in str(planned.files) + str(planned.items)
        (path,) = (path for path, text in planned.with_credentials.items() if proxy in text)
        host.write(path, planned.with_credentials[path].encode())
        host.path(path).chmod(0o600)
        assert f"write {path}" not in map(str, step(host, "ofed", rdma_proxy=proxy).items)
        assert f"delete {path}" in map(str, step(host, "seal").items)

    @pytest.mark.parametrize("proxy", ["proxy.example.org:3128", 'http://ops:hunter2";@proxy', "http://a:hunter2$x@b"])
    def test_what_would_break_a_file_is_refused_and_not_shown(self, proxy):
        with pytest.raises(InputError, match="rdma_proxy must be an address such as") as stop:
            normalise({"rdma_proxy": proxy})
        assert "hunter2" not in str(stop.value)


@pytest.mark.parametrize(
    ("system", "branch", "names"),
    [
        (("ubuntu", "24.04"), 580, ["nvidia-dkms-580-open", "libnvidia-compute-580"]),
        (("ubuntu", "24.04"), 595, ["nvidia-dkms-open", "libnvidia-compute"]),
        (("debian", "13"), 595, ["nvidia-kernel-open-dkms", "nvidia-driver-cuda"]),
        (("rocky", "9.6"), 580, ["kmod-nvidia-open-dkms", "nvidia-driver-cuda"]),
    ],
)
def test_a_compute_only_driver(tmp_path, system, branch, names):
    host = hosts.nvidia_nic(HostTree(tmp_path, system=system))
    hosts.working_stack(host)
    offered = {**OFFERED, **{name: [f"{branch}.1.02-1"] for name in names}}
    variables = {"nvidia_driver_source": "nvidia", "nvidia_driver_branch": branch, "nvidia_driver_compute_only": True}
    specs = installs(step(host, "nvidia_driver", offered=offered, **variables))
    assert [spec[: -len(f"={branch}.1.02-1")] for spec in specs if spec.endswith(".1.02-1")] == names
    assert not any(spec.startswith("nvidia-open") for spec in specs)
