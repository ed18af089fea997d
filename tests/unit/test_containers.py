"""Each runtime's containers get the host's files with no flag."""

import pytest
import tomllib

from lab import steps
from lab.hosts import apply, findings, gpu_switches, only, provision, rails
from plugins.module_utils._gpufabric import paths
from plugins.module_utils._gpufabric.checks.verdict import verify
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.module_utils._gpufabric.snapshot.masking import Mask
from plugins.module_utils._gpufabric.snapshot.take import take_snapshot

RUNTIMES = ["enroot", "podman", "apptainer"]
EVERYTHING = {"rdma_containers": RUNTIMES, "rdma_libraries": ["ucx", "nvshmem"]}
PROVIDERS = "/opt/provider/topo.xml"


@pytest.fixture(autouse=True)
def with_rails(host):
    rails(host, gpu_switches(host, 2))
    host.write(paths.APPTAINER_CONF, "# bind path = /etc/nccl.conf\nbind path = /etc/hosts")
    host.write("/usr/bin/nvidia-container-cli", "")
    host.write("/run/cdi/nvidia.yaml", "kind: nvidia.com/gpu")


def lines(host, path):
    return [line for line in host.path(path).read_text().splitlines() if not line.startswith("#")]


def test_each_runtime_mounts_the_files_and_those_that_they_name(host):
    host.write(PROVIDERS, '<system version="1"/>')
    variables = {**EVERYTHING, "nccl_settings": {"NCCL_TOPO_FILE": PROVIDERS}}
    provision(host, **variables)
    files = [paths.NCCL_CONF, paths.UCX_CONF, paths.LIBRARY_ENVIRONMENT, PROVIDERS]
    entries = [line.split() for line in lines(host, paths.ENROOT_MOUNTS)]
    assert [entry[:3] for entry in entries] == [[path, path, "none"] for path in files]
    assert all({"x-create=file", "bind", "ro", "nofail"} <= set(entry[3].split(",")) for entry in entries)
    assert lines(host, paths.PODMAN_MOUNTS) == [f"{path}:{path}" for path in files]
    theirs, *binds = (line.removeprefix("bind path = ").split(":") for line in lines(host, paths.APPTAINER_CONF))
    assert theirs == ["/etc/hosts"]
    assert [target for _, target in binds] == files
    assert all(host.path(copy).read_text() == host.path(target).read_text() for copy, target in binds)
    variables_set = ["UCX_CONFIG_DIR=/etc/ucx", "NVSHMEM_HCA_LIST=mlx5_0:1,mlx5_1:1"]
    assert lines(host, paths.ENROOT_ENVIRONMENT) == variables_set
    assert tomllib.loads(host.path(paths.PODMAN_ENVIRONMENT).read_text()) == {"containers": {"env": variables_set}}
    assert findings(host, **variables) == []
    assert steps.step(host, "nccl", **variables).items == []


@pytest.mark.parametrize("mode", [None, 0o600])
def test_apptainer_gets_no_bind_for_a_named_file_that_is_missing_or_private(host, mode):
    if mode:
        host.write(PROVIDERS, "private")
        host.path(PROVIDERS).chmod(mode)
    provision(host, rdma_containers=["apptainer"], nccl_settings={"NCCL_TOPO_FILE": PROVIDERS})
    assert "topo.xml" not in host.path(paths.APPTAINER_CONF).read_text()


def test_a_path_that_would_be_read_as_two_is_refused(host):
    planned = steps.step(host, "nccl", rdma_containers=["podman"], nccl_settings={"NCCL_TOPO_FILE": "/a:/etc/passwd"})
    assert "cannot stand in the configuration of podman" in planned.errors[0]


def test_podman_keeps_the_distributions_mounts_unless_the_operator_has_replaced_them(host):
    host.write(paths.PODMAN_DEFAULT_MOUNTS, "/usr/share/rhel/secrets:/run/secrets")
    for _ in range(2):
        apply(host, rdma_containers=["podman"])
    assert lines(host, paths.PODMAN_MOUNTS)[0] == "/usr/share/rhel/secrets:/run/secrets"
    host.write(paths.PODMAN_MOUNTS, b"")
    apply(host, rdma_containers=["podman"])
    assert lines(host, paths.PODMAN_MOUNTS) == ["/etc/nccl.conf:/etc/nccl.conf"]
    apply(host)
    assert host.path(paths.PODMAN_MOUNTS).read_text() == ""


def test_the_operators_own_variables_for_podman_are_not_replaced(host):
    host.write("/usr/bin/podman", "")
    host.write("/etc/containers/containers.conf", '[engine]\nenv = ["http_proxy=a"]\n[containers]\n# env = []')
    provision(host, **EVERYTHING)
    assert findings(host, **EVERYTHING) == []
    host.append("/etc/containers/containers.conf", 'env = ["TZ=UTC"]')
    apply(host, **EVERYTHING)
    assert not host.path(paths.PODMAN_ENVIRONMENT).exists()
    assert "--env-file" in only(host, **EVERYTHING).remedy


def test_pods_of_cri_o_do_not_get_the_hosts_file(host):
    host.write("/usr/bin/podman", "")
    provision(host, rdma_containers=["podman"])
    host.write("/usr/bin/crio", "")
    assert (only(host).id, only(host).subject) == ("container_drift", "cri-o")
    apply(host, rdma_containers=["podman"])
    assert not host.path(paths.PODMAN_MOUNTS).exists()
    assert only(host, rdma_containers=["podman"]).id == "container_unconfigured"
    assert findings(host) == []


def test_apptainers_file_is_left_to_its_package(host):
    host.path(paths.APPTAINER_CONF).unlink()
    provision(host, rdma_containers=["apptainer"])
    assert not host.path(paths.APPTAINER_CONF).exists()
    assert only(host, rdma_containers=["apptainer"]).id == "container_unconfigured"


@pytest.mark.parametrize(
    ("runtime", "path", "line"),
    [
        ("enroot", "/etc/enroot/mounts.d/50-site.fstab", "/etc/nccl.conf /etc/nccl.conf none bind"),
        ("podman", "/etc/containers/containers.conf", 'volumes = ["/etc/nccl.conf:/etc/nccl.conf"]'),
        ("apptainer", paths.APPTAINER_CONF, "bind path = /etc/nccl.conf"),
    ],
)
def test_an_installed_runtime_that_would_not_see_the_file_is_a_warning(host, runtime, path, line):
    provision(host)
    host.write(f"/usr/bin/{runtime}", "")
    found = only(host)
    assert (found.id, found.severity, found.subject) == ("container_unconfigured", "warning", runtime)
    host.append(path, line)
    assert findings(host) == []


@pytest.mark.parametrize(
    ("runtime", "path"),
    [
        ("enroot", paths.ENROOT_MOUNTS),
        ("podman", paths.PODMAN_MOUNTS),
        ("apptainer", paths.APPTAINER_COPY.format("etc-nccl.conf")),
    ],
)
def test_a_runtime_that_was_asked_for_and_lacks_its_file_fails_the_host(host, runtime, path):
    provision(host, **EVERYTHING)
    host.path(path).unlink()
    found = only(host, **EVERYTHING)
    assert (found.id, found.severity, found.subject) == ("container_drift", "error", runtime)


def test_an_empty_list_takes_everything_back(host):
    provision(host)
    before = probe(str(host.root))["files"]
    apply(host, **EVERYTHING)
    apply(host)
    assert probe(str(host.root))["files"] == before


def test_a_masked_snapshot_has_no_drift(host):
    host.write(paths.NCCL_CONF, "# Ticket 4711\nNCCL_DEBUG=WARN")
    provision(host, **EVERYTHING)
    masked = Mask(b"key").snapshot(take_snapshot(probe(str(host.root)), normalise(EVERYTHING)))
    assert "4711" not in str(masked)
    assert verify(masked["facts"], normalise(masked["variables"]))["findings"] == []
