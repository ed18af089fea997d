"""The container_toolkit role's plan, the CDI file, and what verify says of a runtime."""

import json
import os

import pytest
import tomllib
import yaml

from lab import hosts
from lab.host_tree import ROCE, HostTree
from lab.steps import (
    FINGERPRINT,
    OFFERED,
    TOOLKIT,
    as_host,
    commands,
    installs,
    offering,
    step,
    steps,
    work,
    write_files,
)
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.module_utils._gpufabric.snapshot.take import take_snapshot
from plugins.plugin_utils._controller.run import chain

INSTALL = {"container_toolkit_install": True, "container_toolkit_key_fingerprints": FINGERPRINT}
DOCKER = {"rdma_containers": ["docker"]}
OWN = {
    "log-driver": "local",
    "proxies": {"https-proxy": "http://ops:hunter2@proxy"},
    "runtimes": {"kata": {"path": "k"}},
}


@pytest.fixture(autouse=True)
def node(host):
    hosts.hgx(host, ROCE)
    hosts.working_stack(host)
    for number, name in enumerate(sorted(os.listdir(host.path("/sys/class/infiniband")))):
        host.write(f"/sys/class/infiniband_verbs/uverbs{number}/ibdev", name)
        host.write(f"/dev/infiniband/uverbs{number}", "")
    host.write("/dev/infiniband/rdma_cm", "")


def runtime(host, name, version):
    host.write(f"/usr/bin/{'dockerd' if name == 'docker' else name}", "")
    hosts.package(host, "docker-ce" if name == "docker" else name, version)
    if name != "podman":
        hosts.enable_service(host, name)


def with_toolkit(host, version="1.19.1"):
    for name in TOOLKIT:
        hosts.package(host, name, f"{version}-1")
    for program in ("nvidia-ctk", "nvidia-container-cli", "nvidia-container-runtime-hook"):
        host.write(f"/usr/bin/{program}", "")


def plan(host, name="container_toolkit", **variables):
    return step(host, name, facts={"files": probe(str(host.root), files=paths.RUNTIME_CONFS)["files"]}, **variables)


def test_by_default_nothing_is_installed_or_configured(host):
    runtime(host, "docker", "28.0.1")
    assert plan(host).items == []


def test_the_newest_whole_release_is_installed_and_locked_from_the_drivers_repository(host):
    planned = steps(host, **INSTALL, nvidia_driver_source="nvidia")["container_toolkit"]
    assert installs(planned) == [f"{name}=1.20.0-1" for name in TOOLKIT]
    assert "Pin: version 1.20.0-*" in planned.files[paths.APT_PREFERENCES.format("toolkit")]
    assert paths.APT_SOURCE.format("toolkit") not in planned.files


def test_without_such_a_source_the_toolkits_own_repository_is_added_with_its_key(host):
    def ask(question):
        return {**OFFERED, **dict.fromkeys(() if "url" in question else TOOLKIT, ())}

    planned_host = as_host(host, **INSTALL)
    planned_host.ask_repository = lambda question: offering(ask(question))(question)
    planned = chain.plan_steps(planned_host, ["container_toolkit"])["container_toolkit"]
    assert (
        "https://nvidia.github.io/libnvidia-container/stable/deb/amd64/ ./"
        in planned.files[paths.APT_SOURCE.format("toolkit")]
    )
    assert paths.APT_KEY.format("toolkit") in planned.files


def test_an_installed_toolkit_keeps_its_version_until_another_is_named(host):
    with_toolkit(host)
    assert installs(plan(host, **INSTALL)) == []
    mirror = {**INSTALL, "container_toolkit_mirror": "https://mirror.example.org/toolkit"}
    assert installs(plan(host, **mirror, container_toolkit_version="1.20.0"))[0] == "nvidia-container-toolkit=1.20.0-1"
    assert "does not offer" in plan(host, **mirror, container_toolkit_version="1.22.0").errors[0]


@pytest.mark.parametrize("saved", [json.dumps(OWN), "\ufeff" + json.dumps(OWN, indent=4).replace("\n", "\r\n")])
def test_docker_keeps_every_key_of_the_operators_and_gets_them_back_alone(host, saved):
    runtime(host, "docker", "27.1.0")
    with_toolkit(host)
    host.write(paths.DOCKER_CONF, saved)
    planned = plan(host, **INSTALL, **DOCKER)
    written = json.loads(planned.files[paths.DOCKER_CONF])
    assert written["runtimes"].keys() == {"kata", "nvidia"}
    assert (written["features"], written["default-ulimits"]["memlock"]["Soft"]) == ({"cdi": True}, -1)
    assert planned.disruptive
    assert "systemctl restart docker" in commands(planned)
    assert "hunter2" not in json.dumps(work(planned))
    write_files(host, planned)
    assert "hunter2" not in json.dumps(take_snapshot(probe(str(host.root)), normalise({})))
    assert json.loads(plan(host, "remove_runtimes").files[paths.DOCKER_CONF]) == OWN


def test_a_restart_that_was_not_reached_is_still_due(host):
    runtime(host, "docker", "27.1.0")
    write_files(host, plan(host, **DOCKER))
    record = host.path(paths.RUNTIME_RECORDS["docker"])
    started = host.path("/run/systemd/units/invocation:docker.service")
    for offset, due in ((-5, ["systemctl restart docker"]), (5, [])):
        os.utime(started, (0, record.stat().st_mtime + offset), follow_symlinks=False)
        assert commands(plan(host, **DOCKER)) == due
    assert f"delete {paths.DOCKER_CONF}" in map(str, plan(host).items)


def test_an_option_on_dockers_command_line_is_not_repeated_in_its_file(host):
    runtime(host, "docker", "27.1.0")
    host.write(
        "/etc/systemd/system/docker.service.d/dgx.conf", "ExecStart=/usr/bin/dockerd --default-ulimit memlock=-1"
    )
    assert json.loads(plan(host, **DOCKER).files[paths.DOCKER_CONF]) == {"features": {"cdi": True}}


@pytest.mark.parametrize(
    ("name", "path", "content"),
    [
        ("docker", paths.DOCKER_CONF, b'{"debug": true,}'),
        ("docker", paths.DOCKER_CONF, b'["debug"]'),
        ("docker", paths.DOCKER_CONF, b'{"runtimes": []}'),
        ("docker", paths.DOCKER_CONF, '{"debug": true}'.encode("utf-16")),
        ("containerd", paths.CONTAINERD_CONF, b"version = 2\n[plugins"),
        ("containerd", paths.CONTAINERD_CONF, b"root = '/data'"),
        ("containerd", paths.CONTAINERD_CONF, b"version = 2\nplugins = {}"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_name_and_left_as_it_is(host, name, path, content):
    runtime(host, name, "27.1.0")
    with_toolkit(host)
    host.write(path, content)
    planned = plan(host, **INSTALL)
    assert [path in error for error in planned.errors] == [True]
    assert path not in planned.files


@pytest.mark.parametrize(("version", "plugin"), [(2, "io.containerd.grpc.v1.cri"), (3, "io.containerd.cri.v1.runtime")])
def test_containerd_keeps_its_lines_and_gets_a_runtime_with_its_cgroup_driver(host, version, plugin):
    runtime(host, "containerd", "2.0.0")
    with_toolkit(host)
    own = f'version = {version}  # mine\n[plugins."{plugin}".containerd.runtimes.runc.options]\nSystemdCgroup = true\n'
    host.write(paths.CONTAINERD_CONF, own.encode())
    planned = plan(host, **INSTALL)
    runtimes = tomllib.loads(planned.files[paths.CONTAINERD_CONF])["plugins"][plugin]["containerd"]["runtimes"]
    assert runtimes["nvidia"]["options"] == {"BinaryName": "/usr/bin/nvidia-container-runtime", "SystemdCgroup": True}
    write_files(host, planned)
    assert paths.CONTAINERD_CONF not in "".join(map(str, plan(host, **INSTALL).items))
    assert plan(host, "remove_runtimes").files[paths.CONTAINERD_CONF] == own


def test_a_containerd_that_serves_only_docker_is_left_alone(host):
    runtime(host, "containerd", "1.7.27")
    with_toolkit(host)
    host.write(paths.CONTAINERD_CONF, 'disabled_plugins = ["cri"]')
    assert commands(plan(host, **INSTALL)) == []


@pytest.mark.parametrize(("version", "has_flag"), [("4.3.1", True), ("5.4.2", False)])
def test_an_old_podman_gets_a_cdi_file_that_it_can_read(host, version, has_flag):
    runtime(host, "podman", version)
    with_toolkit(host)
    assert (paths.CDI_REFRESH_CONF in plan(host, **INSTALL).files) == has_flag


def test_the_cdi_file_has_the_rails_nodes_and_no_others(host):
    hosts.apply(host, **DOCKER, rdma_libraries=["nvshmem"], nccl_settings={"NCCL_TOPO_FILE": "/opt/missing.xml"})
    spec = yaml.safe_load(host.path(paths.CDI_SPEC).read_text())
    devices = {
        device["name"]: [
            host.path(f"/sys/class/infiniband_verbs/{node['path'].rpartition('/')[2]}/ibdev").read_text().strip()
            for node in device["containerEdits"]["deviceNodes"]
        ]
        for device in spec["devices"]
    }
    assert devices == {"all": hosts.HGX_RAILS, **{name: [name] for name in hosts.HGX_RAILS}}
    edits = spec["containerEdits"]
    assert edits["deviceNodes"] == [{"path": "/dev/infiniband/rdma_cm"}]
    assert [mount["hostPath"] for mount in edits["mounts"]] == [paths.NCCL_CONF, paths.LIBRARY_ENVIRONMENT]
    assert edits["env"][0].startswith("NVSHMEM_HCA_LIST=mlx5_0:1,")


def test_verify_fails_a_cdi_file_from_before_the_nodes_were_renumbered(host):
    hosts.apply(host, **DOCKER)
    assert hosts.findings(host, **DOCKER) == []
    host.files("/sys/class/infiniband_verbs", **{"uverbs0/ibdev": "mlx5_1", "uverbs1/ibdev": "mlx5_0"})
    assert hosts.only(host, **DOCKER).id == "container_drift"
    assert "Before=docker.service" in steps(host, **DOCKER)["host_command_on_request"].files[paths.UNIT.format("nccl")]


def test_pyxis_means_enroot():
    assert normalise({"rdma_containers": "Pyxis, docker"}).rdma_containers == ("enroot", "docker")


@pytest.mark.parametrize(
    ("version", "toolkit", "change", "words"),
    [
        ("27.1.0", True, {}, None),
        ("28.2.0", True, {"features": {}}, None),
        ("27.1.0", False, {}, "get no GPU"),
        ("27.1.0", True, {"features": {}}, "CDI is turned off"),
        ("20.10.24", True, {}, "knows no CDI"),
        ("27.1.0", True, {"default-ulimits": {"memlock": {"Soft": 65536}}}, "limit of its containers is 65536"),
    ],
)
def test_verify_names_a_docker_whose_containers_would_lack_something(host, version, toolkit, change, words):
    runtime(host, "docker", version)
    if toolkit:
        with_toolkit(host)
    host.write(paths.DOCKER_CONF, json.dumps({**json.loads(plan(host, **DOCKER).files[paths.DOCKER_CONF]), **change}))
    hosts.apply(host, **DOCKER)
    found = hosts.findings(host, **DOCKER)
    assert [(item.id, item.severity, words in item.message) for item in found] == [
        ("container_unusable", "error", True)
    ] * bool(words)
    assert hosts.verdict(host)["passed"]  # unlisted, it may run only services


@pytest.mark.parametrize("system", [("ubuntu", "24.04"), ("rocky", "9.6")])
def test_a_mirror_gets_the_login_and_the_proxy_and_its_signature_is_checked(tmp_path, system):
    host = HostTree(tmp_path / "other", system=system)
    mirror = {"container_toolkit_mirror": "https://mirror.example.org/toolkit", "rdma_proxy": "http://proxy:3128"}
    planned = plan(host, **INSTALL, **mirror, rdma_mirror_username="ops", rdma_mirror_password="hunter2")
    text = "".join(planned.with_credentials.values())
    assert all(word in text for word in ("hunter2", "proxy:3128", "1.20.0-*"))
    assert ("repo_gpgcheck=1" if system[0] == "rocky" else "signed-by=") in text
