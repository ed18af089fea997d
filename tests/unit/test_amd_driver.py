"""Planning AMD's driver."""

import json

import pytest

from lab import amd_hosts, hosts
from lab.amd_hosts import build
from lab.steps import OFFERED, as_host, commands, installs, offering, step, steps, write_files
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.module_utils._gpufabric.state.reboot import reboot_causes
from plugins.plugin_utils._controller.install import amd_release, sources
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.run.air_gap import downloads_of
from plugins.plugin_utils._controller.run.reboot import pending_reboots

VERSION = "1:6.16.6.30200100-2255209.24.04"
EXTRA = f"linux-modules-extra-{hosts.KERNEL}"
PACKAGES = [EXTRA, f"amdgpu-dkms={VERSION}", f"amdgpu-dkms-firmware={VERSION}"]
SOURCE, RECORD = "/etc/apt/sources.list.d/gpufabric-amdgpu.list", "/var/lib/gpufabric/amd_driver.json"


def os_release(host, name, version):
    host.write("/etc/os-release", f'ID={name}\nVERSION_ID="{version}"')


def converge(host, **variables):
    write_files(host, step(host, "amd_driver", **variables))
    amd_hosts.dkms_driver(host)
    write_files(host, step(host, "amd_driver", **variables))


def test_a_bare_host_gets_doca_and_then_amds_driver_and_nothing_of_nvidias(host):
    build(host, driver=None, nic={})
    planned = steps(host)
    assert [error for each in planned.values() for error in each.errors] == []
    assert [spec for each in planned.values() for spec in installs(each)] == ["doca-ofed=3.2.3-1", *PACKAGES]
    assert f"Pin: version {VERSION}\n" in planned["amd_driver"].files["/etc/apt/preferences.d/gpufabric-amdgpu"]
    assert planned["peermem"].files == {}


def test_broadcoms_nics_keep_the_distributions_rdma_stack(host):
    build(host, driver=None)
    assert sources.of_rdma_stack(as_host(host)).source == "inbox"
    assert installs(step(host, "amd_driver")) == PACKAGES


@pytest.mark.parametrize(
    ("system", "line"),
    [
        (("ubuntu", "22.04"), "amdgpu/30.20.1/ubuntu/ jammy main"),
        (("ubuntu", "24.04"), "amdgpu/30.20.1/ubuntu/ noble main"),
        (("debian", "12"), "amdgpu/30.20.1/ubuntu/ jammy main"),
        (("debian", "13"), "amdgpu/30.20.1/ubuntu/ noble main"),
    ],
)
def test_each_system_has_its_suite(host, system, line):
    build(host, driver=None)
    os_release(host, *system)
    assert f"https://repo.radeon.com/{line}\n" in step(host, "amd_driver").files[SOURCE]


def test_an_unknown_system_is_refused_with_a_way_out(host):
    build(host, driver=None)
    os_release(host, "ubuntu", "26.04")
    assert "amd_driver_source=existing" in step(host, "amd_driver").errors[0]


@pytest.mark.parametrize("directory", ["el/9.4", "el/9"])
def test_on_el_the_directory_that_exists_is_taken(host, directory):
    build(host, driver=None)
    os_release(host, "rocky", "9.4")
    rpms = offering({name: ["1:6.16.6-2255209.el9"] for name in ("amdgpu-dkms", "amdgpu-dkms-firmware")})
    seen = as_host(host)
    seen.ask_repository = lambda question: (
        rpms(question) if f"/{directory}/" in question.get("url", f"/{directory}/") else {"error": "404"}
    )
    planned = chain.plan_steps(seen, ["amd_driver"])["amd_driver"]
    assert planned.errors == []
    assert f"/30.20.1/{directory}/main/x86_64/\n" in planned.files["/etc/yum.repos.d/gpufabric-amdgpu.repo"]
    assert "\namdgpu-dkms-1:6.16.6-2255209.el9.*\n" in planned.files["/etc/dnf/plugins/versionlock.list"]


def test_a_key_with_another_fingerprint_stops_the_install(host):
    build(host, driver=None)
    assert "amd_driver_key_fingerprints" in step(host, "amd_driver", amd_driver_key_fingerprints=[]).errors[0]


def test_a_converged_host_has_no_work_and_asks_no_repository(host):
    build(host, driver=None)
    converge(host)
    seen = as_host(host)
    seen.ask_repository = lambda question: pytest.fail(f"it asked {question}")
    planned = chain.plan_steps(seen, ["amd_driver"])["amd_driver"]
    assert (planned.errors, planned.items) == ([], [])
    assert json.loads(host.path(RECORD).read_text())["state"] == "installed"


def test_a_change_of_release_records_the_way_back(host):
    build(host, driver=None)
    converge(host)
    older = {**OFFERED, **{name: ["1:6.12.12.60404-1"] for name in ("amdgpu-dkms", "amdgpu-dkms-firmware")}}
    planned = step(host, "amd_driver", offered=older, amd_driver_version="6.4.4")
    assert installs(planned) == [EXTRA, "amdgpu-dkms=1:6.12.12.60404-1", "amdgpu-dkms-firmware=1:6.12.12.60404-1"]
    assert "amd_driver_version=30.20.1" in planned.earlier_version
    assert planned.disruptive


def test_a_mirror_with_another_release_than_the_named_one_is_refused(host):
    build(host, driver=None)
    variables = {"amd_driver_repo_url": "https://mirror.example/amdgpu", "amd_driver_version": "6.4.4"}
    assert "does not offer amdgpu-dkms of release 6.4.4" in step(host, "amd_driver", **variables).errors[0]


def test_a_new_host_gets_the_release_that_its_fleet_runs(host):
    build(host, driver=None)
    seen = as_host(host)
    seen.peers = lambda: [
        {"gpus": ["MI300X"], "doca": None, "nvlsm": None, "driver": version, "hosts": count}
        for version, count in (("6.4.4", 2), ("amdgpu 6.8.5", 5))
    ]
    assert amd_release.choose(seen, {}).name == "6.4.4"


@pytest.mark.parametrize(
    ("version", "release"),
    [
        ("1:6.12.12.60402-2187269.24.04", "6.4.2"),
        ("1:6.10.5.60300-2084815.22.04", "6.3"),
        ("1:6.16.13.30300100-2303411.24.04", "30.30.1"),
        ("6.16.13.30300000-2278356.24.04", "30.30"),
        ("1:6.12.12-2187269.el9", None),
    ],
)
def test_a_packages_version_names_its_release(version, release):
    assert amd_release.of_package(version) == release


@pytest.mark.parametrize("driver", ["amdgpu", "vfio-pci"])
def test_gpus_that_work_with_the_kernels_driver_or_belong_to_vms_are_left_alone(host, driver):
    build(host, driver=driver, nic={})
    assert step(host, "amd_driver").items == []


def test_the_kernels_driver_is_replaced_where_it_has_no_path_to_gpu_memory(host):
    build(host, nic={})
    amd_hosts.without_dmabuf(host)
    assert [spec for each in steps(host).values() for spec in installs(each)] == ["doca-ofed=3.2.3-1", *PACKAGES]


@pytest.mark.parametrize("name", ["amd_driver", "peermem_build"])
@pytest.mark.parametrize("built_with_ofed", [True, False])
def test_someone_elses_driver_is_only_rebuilt_and_only_without_peer_memory(host, name, built_with_ofed):
    build(host, nic={})
    amd_hosts.ofed(host)
    amd_hosts.dkms_driver(host, built_with_ofed)
    planned = step(host, name)
    assert (planned.files, installs(planned)) == ({}, [])
    assert [line.split()[1] for line in commands(planned)] == ([] if built_with_ofed else ["build", "install"])


@pytest.mark.parametrize("loaded_with_ofed", [True, False])
def test_a_rebuild_requires_a_reboot_though_the_version_is_the_same(host, loaded_with_ofed):
    build(host, nic={})
    amd_hosts.ofed(host)
    amd_hosts.dkms_driver(host, loaded_with_ofed=loaded_with_ofed)
    assert bool(pending_reboots(as_host(host), ["amd_driver"])) != loaded_with_ofed


@pytest.mark.parametrize("built_with_ofed", [True, False])
def test_with_the_source_existing_it_is_neither_rebuilt_nor_rebooted_for(host, built_with_ofed):
    build(host, nic={})
    amd_hosts.ofed(host)
    amd_hosts.dkms_driver(host, built_with_ofed, loaded_with_ofed=False)
    assert step(host, "amd_driver", amd_driver_source="existing").items == []
    assert pending_reboots(as_host(host, amd_driver_source="existing"), ["amd_driver"]) == []


@pytest.mark.parametrize(("wanted", "is_reported"), [("30.20.1", False), ("6.4.4", True)])
def test_verify_reports_another_release_than_the_named_one(host, wanted, is_reported):
    build(host, driver=None)
    converge(host)
    assert ("driver_mismatch" in hosts.ids(hosts.findings(host, amd_driver_version=wanted))) == is_reported


def test_a_release_that_yaml_has_read_as_a_number_is_refused():
    with pytest.raises(InputError, match="in quotes"):
        normalise({"amd_driver_version": 31.60})


def test_an_nvidia_host_gets_nothing_and_its_kernels_own_amdgpu_does_not_count(host):
    hosts.hgx(host)
    hosts.working_stack(host)
    host.append(f"{hosts.MODULES}/modules.dep", "kernel/drivers/gpu/drm/amd/amdgpu/amdgpu.ko.zst:")
    seen, planned = as_host(host), step(host, "amd_driver")
    assert not sources.concerns_amd(seen)
    assert (planned.items, planned.all_notes, reboot_causes(seen.facts)) == ([], [], {})


@pytest.mark.parametrize("options", [{"amd_driver_source": "amd"}, {"facts": {"builder_has_amd_gpus": True}}])
def test_an_image_for_amds_gpus_gets_nothing_of_nvidias_driver(host, options):
    hosts.build_tools(host)
    facts = {"os": as_host(host).facts["os"], **options.get("facts", {})}
    options = {**options, "facts": facts}
    planned = steps(host, rdma_image=True, **options)
    assert [error for each in planned.values() for error in each.errors] == []
    assert (installs(planned["amd_driver"]), planned["nvidia_driver"].items, planned["peermem"].files) == (
        PACKAGES,
        [],
        {},
    )


def test_the_list_for_an_air_gap_has_amds_repository_and_key(host):
    build(host, driver=None)
    downloads = downloads_of(as_host(host))
    assert downloads["repositories"] == ["https://repo.radeon.com/amdgpu/30.20.1/ubuntu/"]
    assert downloads["keys"] == ["https://repo.radeon.com/rocm/rocm.gpg.key"]
