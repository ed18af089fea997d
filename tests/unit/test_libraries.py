"""RCCL, UCX, NVSHMEM and Mooncake get the plan, each in its own grammar and place."""

import pytest
from ansible.errors import AnsibleFilterError

from lab import hosts, steps
from lab.host_tree import IB, LL, ROCE, v1_and_v2
from lab.hosts import apply, findings, gpu_switches, only, provision, rails
from lab.shell import run
from plugins.filter.gpu_nic_map import gpu_nic_map
from plugins.filter.library_settings import library_settings
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.command.main import main
from plugins.module_utils._gpufabric.common import InputError
from plugins.module_utils._gpufabric.documents import to_document
from plugins.module_utils._gpufabric.jobs.library_files import parse_environment, parse_ucx_conf
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.run.preflight import preflight

ALL = {"rdma_libraries": "ucx, nvshmem, mooncake"}
FABRIC = {"rdma_fabric_subnets": "192.0.2.0/24"}
RECORDS = (paths.RAIL_RECORD, paths.HARDWARE_RECORD, paths.REPLACED_RECORD)
PACKAGED = "UCX_LOG_LEVEL=warn\n\n# Tuned for Grace.\n[Grace CPU]\nCPU model=Grace\nUCX_REG_NONBLOCK_MEM_TYPES=host\n"
AMD = {"vendor": "1002", "device": "74a1", "pci_class": "120000"}


def text(host, path):
    return host.path(path).read_bytes().decode()


def two_rails(host, *tables, **gpu):
    odd = {number: {"gids": v1_and_v2(LL, *table)} for number, table in enumerate(tables)}
    rails(host, gpu_switches(host, 2, **gpu), ROCE if tables else IB, odd=odd)


def settings(host, library, **variables):
    return library_settings(probe(str(host.root)), library, **variables)


def test_with_no_variable_an_nvidia_host_gets_no_further_file(host):
    two_rails(host)
    assert set(steps.step(host, "nccl").files) == {paths.NCCL_CONF, *RECORDS}


def test_each_library_gets_the_rails_in_its_grammar_and_place(host):
    two_rails(host)
    provision(host, **ALL)
    assert parse_ucx_conf(text(host, paths.UCX_CONF)) == {"UCX_NET_DEVICES": "mlx5_0:1,mlx5_1:1"}
    environment = {
        "UCX_CONFIG_DIR": "/etc/ucx",
        "NVSHMEM_HCA_LIST": "mlx5_0:1,mlx5_1:1",
        "MC_TE_FILTERS": "mlx5_0,mlx5_1",
    }
    assert parse_environment(text(host, paths.LIBRARY_ENVIRONMENT)) == environment
    login = run("env", "-i", "sh", "-c", '. "$0" && env', host.path(paths.LIBRARY_PROFILE))
    assert parse_environment(login).items() >= environment.items()
    assert findings(host, **ALL) == []
    assert steps.step(host, "nccl", **ALL).items == []


@pytest.mark.parametrize(
    ("tables", "variables", "ucx", "nvshmem", "mooncake"),
    [
        ([["192.0.2.2"], ["192.0.2.18"]], {}, {}, {}, {"MC_GID_INDEX": "3"}),
        ([["fd02::1"], ["fd02:1::1"]], {}, {}, {"NVSHMEM_IB_ADDR_FAMILY": "AF_INET6"}, {"MC_GID_INDEX": "3"}),
        (
            [["192.0.2.2"], ["192.0.2.18"]],
            {"nccl_ib_gid_index": "pin"},
            {"UCX_IB_GID_INDEX": "3"},
            {"NVSHMEM_IB_GID_INDEX": "3"},
            {"MC_GID_INDEX": "3"},
        ),
        (
            [["198.51.100.2", "192.0.2.2"], ["198.51.100.3", "192.0.2.18"]],
            FABRIC,
            {"UCX_IB_GID_INDEX": "5"},
            {"NVSHMEM_IB_ADDR_RANGE": "192.0.2.0/24"},
            {"MC_GID_INDEX": "5"},
        ),
        (
            [["169.254.0.9", "192.0.2.2"], ["192.0.2.18"]],
            FABRIC,
            {"UCX_IB_ROCE_SUBNETS": "192.0.2.0/24"},
            {"NVSHMEM_IB_ADDR_RANGE": "192.0.2.0/24"},
            {},
        ),
    ],
)
def test_each_is_steered_to_the_planned_gid(host, tables, variables, ucx, nvshmem, mooncake):
    two_rails(host, *tables)
    provision(host, **ALL, **variables)
    assert settings(host, "ucx", **variables) == {"UCX_NET_DEVICES": "mlx5_0:1,mlx5_1:1", **ucx}
    assert settings(host, "nvshmem", **variables) == {"NVSHMEM_HCA_LIST": "mlx5_0:1,mlx5_1:1", **nvshmem}
    assert settings(host, "mooncake", **variables) == {"MC_TE_FILTERS": "mlx5_0,mlx5_1", **mooncake}
    assert findings(host, **ALL, **variables) == []


def test_a_library_that_cannot_be_steered_stops_the_role_and_fails_the_host(host):
    two_rails(host, ["198.51.100.2", "192.0.2.2"], ["192.0.2.18"])
    provision(host, **FABRIC)
    (error,) = steps.step(host, "nccl", **ALL, **FABRIC).errors
    assert "Mooncake needs one GID index" in error
    assert only(host, **ALL, **FABRIC).id == "gid_mismatch"


def test_a_list_that_ucx_conf_would_cut_goes_into_the_environment(host):
    names = [f"rocep{number}s0f0np0" for number in range(100, 116)]
    rails(host, gpu_switches(host) * 2, names=names)
    provision(host, **ALL)
    listed = parse_environment(text(host, paths.LIBRARY_PROFILE))["UCX_NET_DEVICES"]
    assert sorted(listed.split(",")) == [f"{name}:1" for name in names]
    assert "UCX_NET_DEVICES" not in text(host, paths.UCX_CONF)
    assert findings(host, **ALL) == []


def test_each_gets_the_traffic_class(host):
    two_rails(host, ["192.0.2.2"], ["192.0.2.18"])
    keys = {"ucx": "UCX_IB_TRAFFIC_CLASS", "nvshmem": "NVSHMEM_IB_TRAFFIC_CLASS", "mooncake": "MC_IB_TC"}
    for library, key in keys.items():
        assert settings(host, library, roce_qos=True, roce_dscp=40)[key] == "162"
        assert settings(host, library, nccl_settings={"NCCL_IB_TC": 96})[key] == "96"


def test_nvshmem_is_told_of_other_names_and_of_ibgda(host):
    rails(host, gpu_switches(host, 2), names=["ibp24s0", "ibp64s0"])
    keys = settings(host, "nvshmem", rdma_ibgda=True)
    assert (keys["NVSHMEM_HCA_PREFIX"], keys["NVSHMEM_IB_ENABLE_IBGDA"]) == ("ibp", "1")


def test_mooncake_is_told_of_a_host_without_peermem(host):
    two_rails(host)
    hosts.driver(host)
    assert settings(host, "mooncake")["WITH_NVIDIA_PEERMEM"] == "0"


@pytest.mark.parametrize("name", ["a$(reboot)", "a;b", "a`b`", "a'b"])
def test_a_name_that_means_something_to_a_shell_reaches_no_file(host, name):
    rails(host, gpu_switches(host, 1), names=[name])
    planned = steps.step(host, "nccl", **ALL)
    assert "A shell would not take this name as text" in planned.errors[0]
    assert paths.LIBRARY_PROFILE not in planned.files


@pytest.mark.parametrize(
    "theirs",
    [PACKAGED, PACKAGED.replace("\n", "\r\n"), "\ufeff[Grace CPU]\nCPU model=Grace\n", "UCX_NET_DEVICES=eth0\n", ""],
)
def test_ucx_conf_keeps_what_it_had_and_gets_it_back(host, theirs):
    two_rails(host)
    host.write(paths.UCX_CONF, theirs.encode())
    provision(host, **ALL)
    assert parse_ucx_conf(text(host, paths.UCX_CONF))["UCX_NET_DEVICES"] == "mlx5_0:1,mlx5_1:1"
    assert text(host, paths.UCX_CONF).endswith(theirs[theirs.find("[") :] if "[" in theirs else "")
    assert steps.step(host, "nccl", **ALL).items == []
    apply(host)
    assert text(host, paths.UCX_CONF) == theirs


def test_taking_a_name_off_the_list_removes_what_was_written_for_it(host):
    two_rails(host)
    provision(host, **ALL)
    apply(host, rdma_libraries=["mooncake"])
    assert not host.path(paths.UCX_CONF).exists()
    assert set(parse_environment(text(host, paths.LIBRARY_PROFILE))) == {"MC_TE_FILTERS"}
    apply(host)
    assert not any(host.path(path).exists() for path in (paths.LIBRARY_ENVIRONMENT, paths.LIBRARY_PROFILE))


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (paths.UCX_CONF, b"# caf\xe9\n", "cannot be read as UTF-8"),
        (paths.UCX_CONF, f"# {paths.MARKER}.\nUCX_TLS=rc\n".encode(), "lost its last line"),
        (paths.LIBRARY_PROFILE, b"export MINE=1\n", "did not write this file"),
    ],
)
def test_a_file_that_would_lose_something_stops_preflight(host, path, content, cause):
    two_rails(host)
    host.write(path, content)
    with pytest.raises(InputError, match=cause):
        preflight(steps.as_host(host, **ALL), tags=["nccl"])


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (paths.UCX_CONF, ",mlx5_1:1", "", "UCX_NET_DEVICES is mlx5_0:1, not"),
        (paths.UCX_CONF, "UCX_NET", "UCX_IB_GID_INDEX=1\nUCX_NET", "does not take the fabric's GID"),
        (paths.LIBRARY_ENVIRONMENT, "MC_GID_INDEX=3", "MC_GID_INDEX=2", "does not take the fabric's GID"),
        (paths.LIBRARY_PROFILE, "export NVSHMEM_HCA_LIST", "#", "NVSHMEM_HCA_LIST is unset"),
        (paths.LIBRARY_PROFILE, "export UCX_CONFIG_DIR", "#", "UCX_CONFIG_DIR is not /etc/ucx"),
    ],
)
def test_a_file_that_has_drifted_fails_the_host(host, path, old, new, said):
    two_rails(host, ["192.0.2.2"], ["192.0.2.18"])
    provision(host, **ALL)
    host.write(path, text(host, path).replace(old, new).encode())
    found = only(host, **ALL)
    assert (found.id, found.severity, found.subject) == ("library_drift", "error", path)
    assert said in found.message


def test_the_files_are_judged_by_effect_and_with_the_environment(host):
    two_rails(host, ["192.0.2.2"], ["192.0.2.18"])
    provision(host, **ALL)
    host.write(paths.UCX_CONF, "UCX_NET_DEVICES = mlx5_1:1,mlx5_0:1\nUCX_IB_GID_INDEX=3")
    host.write("/etc/environment", "MC_TE_FILTERS=mlx5_7\nMC_HOST_store=https://key:secret@example.org")
    assert findings(host, **ALL) == []  # our profile comes later
    assert "secret" not in str(probe(str(host.root)))
    host.write("/etc/profile.d/zz.sh", "export UCX_NET_DEVICES=eth0")
    assert only(host, **ALL).remedy == "Remove UCX_NET_DEVICES from /etc/profile.d/zz.sh."


def test_the_boot_unit_renews_the_files_and_keeps_a_shared_ones_mode(host):
    two_rails(host)
    host.write(paths.UCX_CONF, PACKAGED.encode())
    host.path(paths.UCX_CONF).chmod(0o664)
    host.write(paths.SETTINGS, to_document({"variables": ALL}))
    assert main(["apply", "--root", str(host.root)]) == 0
    assert steps.step(host, "nccl", **ALL).items == []
    assert host.path(paths.UCX_CONF).stat().st_mode & 0o777 == 0o664
    host.path(paths.SETTINGS).unlink()
    assert main(["apply", "--root", str(host.root)]) == 0
    assert text(host, paths.UCX_CONF) == PACKAGED
    assert not host.path(paths.LIBRARY_PROFILE).exists()


def test_an_unknown_name_gets_the_list_of_those_that_are_supported(host):
    with pytest.raises(InputError, match="'gloo', but each entry must be one of ucx, nvshmem, mooncake"):
        normalise({"rdma_libraries": ["ucx", "gloo"]})
    with pytest.raises(InputError, match="'lxc', but each entry must be one of docker, podman, enroot"):
        normalise({"rdma_containers": "lxc"})
    with pytest.raises(AnsibleFilterError, match="one of ucx, nvshmem, mooncake"):
        settings(host, "gloo")


def test_each_gpu_is_mapped_to_its_nearest_rail(host):
    hosts.hgx(host)
    assert gpu_nic_map(probe(str(host.root))) == {str(number): name for number, name in enumerate(hosts.HGX_RAILS)}


@pytest.mark.parametrize(("rocm", "index"), [("6.2.2-116", "3"), ("6.3.0-39", None), (None, None)])
def test_an_amd_host_gets_rccl_conf_too_and_an_index_for_an_old_rocm(host, rocm, index):
    two_rails(host, ["192.0.2.2"], ["192.0.2.18"], **AMD)
    if rocm:
        host.write("/opt/rocm/.info/version", rocm)
    provision(host)
    for path, expected in ((paths.RCCL_CONF, index), (paths.NCCL_CONF, None)):
        keys = parse_environment(text(host, path))
        assert (keys["NCCL_IB_HCA"], keys.get("NCCL_IB_GID_INDEX")) == ("=mlx5_0:1,mlx5_1:1", expected)
    assert findings(host) == []


def test_an_amd_host_is_judged_by_rccl_conf(host):
    two_rails(host, ["192.0.2.2"], ["192.0.2.18"], **AMD)
    provision(host)
    host.write("/opt/rocm/.info/version", "6.1.2-119")
    assert {item.id for item in findings(host)} == {"gid_mismatch"}
    host.write("/opt/rocm/.info/version", "6.4.0-47")
    host.write(paths.RCCL_CONF, "NCCL_IB_HCA=mlx5_0")
    assert (only(host).id, only(host).subject) == ("nccl_conf_drift", paths.RCCL_CONF)
    with pytest.raises(InputError, match=r"nccl_conf_foreign \(/etc/rccl.conf\)"):
        preflight(steps.as_host(host), tags=["nccl"])
    _record, written = steps.step(host, "nccl", nccl_adopt=True).items
    assert (written.path, written.backup) == (paths.RCCL_CONF, True)


def test_remove_takes_only_our_part_of_each_file(host):
    two_rails(host, **AMD)
    host.write(paths.UCX_CONF, PACKAGED.encode())
    host.write(paths.APPTAINER_CONF, "mount home = yes")
    provision(host, **ALL, rdma_containers="enroot podman apptainer")
    before = set(probe(str(host.root))["files"])
    planned = steps.step(host, "remove_stack")
    assert planned.files == {paths.UCX_CONF: PACKAGED, paths.APPTAINER_CONF: "mount home = yes\n"}
    deleted = [path for batch in steps.work(planned) for path in batch["delete"]]
    assert sorted(deleted) == sorted(before - {*planned.files, *RECORDS})
