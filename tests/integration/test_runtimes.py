"""The real NCCL, in containers of the real Podman and Apptainer. A mount namespace gives them a host tree's /etc."""

import json
import resource
import shutil

import pytest

from lab import hosts, programs
from lab.container import imported_image
from lab.host_tree import ROCE
from lab.image import image
from lab.shell import run
from plugins.module_utils._gpufabric import paths

RAILS = "mlx5_0:1,mlx5_1:1"
# NCCL copies its files' keys into the environment when it starts. That needs no GPU.
REPORT = """
import ctypes, json, os
ctypes.CDLL("/mnt/libnccl.so.2").ncclGetUniqueId(ctypes.create_string_buffer(128))
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
keys = ("NCCL_IB_HCA", "NCCL_IB_GID_INDEX", "NCCL_TOPO_FILE", "NVSHMEM_HCA_LIST", "PATH")
seen = {key: value.decode() for key in keys if (value := getenv(key.encode()))}
seen["files"] = [os.path.isfile(path) for path in (seen.get("NCCL_TOPO_FILE", ""), "/etc/ucx/ucx.conf")]
print(json.dumps(seen))
"""


def podman(*options):
    files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 65536)
    limits = [f"--ulimit=nofile={files}:{files}", "--ulimit=nproc=4096:4096"]
    start = ["podman", "--runtime=runc", "run", "--rm", "--pull=never", "--network=none", *limits]
    return [*start, f"--volume={programs.nccl()}:/mnt:ro", *options, imported_image(image())]


def apptainer():
    """Through a login shell, whose environment it passes on."""
    login = ["sh", "-c", f'[ ! -e {paths.LIBRARY_PROFILE} ] || . {paths.LIBRARY_PROFILE}; exec "$@"', "sh"]
    program = programs.from_conda_forge("apptainer=1.4") / "apptainer"
    start = ["unshare", "--map-root-user", "--net", program, "--quiet", f"--config={paths.APPTAINER_CONF}", "exec"]
    return [*login, *start, "--userns", f"--bind={programs.nccl()}:/mnt:ro", image() / "root"]


def job(host, command):
    overlay = 'mount -t overlay -o "lowerdir=$0:/etc" overlay /etc && exec "$@"'
    argv = ["unshare", "--mount", "sh", "-c", overlay, host.path("/etc"), *command, "/usr/bin/python3", "-c", REPORT]
    return json.loads(run(*argv).splitlines()[-1])


def configure(host, runtime):
    gpus = [host.gpu(host.flat_bus()).address for _ in range(2)]
    hosts.rails(host, [host.flat_bus()] * 2, ROCE)
    if runtime == "apptainer":
        packaged = programs.from_conda_forge("apptainer=1.4").parent / "etc/apptainer/apptainer.conf"
        host.write(paths.APPTAINER_CONF, packaged.read_bytes())
    pairs = [{"gpu": gpu, "nic": f"mlx5_{number}"} for number, gpu in enumerate(gpus)]
    return {"nccl_ib_gid_index": "pin", "nccl_topology_pairs": pairs, "rdma_libraries": ["ucx", "nvshmem"]}


@pytest.mark.parametrize("runtime", [podman, apptainer])
def test_nccl_gets_our_values_with_no_flag_and_a_missing_file_stops_nothing(host, runtime):
    variables = configure(host, runtime.__name__)
    hosts.apply(host, **variables)
    assert "NCCL_IB_HCA" not in job(host, runtime())

    hosts.apply(host, **variables, rdma_containers=[runtime.__name__])
    seen = job(host, runtime())
    assert "/usr/bin" in seen.pop("PATH")
    assert seen == {
        "NCCL_IB_HCA": f"={RAILS}",
        "NCCL_IB_GID_INDEX": "3",
        "NCCL_TOPO_FILE": paths.TOPOLOGY,
        "NVSHMEM_HCA_LIST": RAILS,
        "files": [True, True],
    }

    shutil.rmtree(host.path("/etc/ucx"))
    for path in (paths.NCCL_CONF, paths.TOPOLOGY, paths.LIBRARY_ENVIRONMENT):
        host.path(path).unlink()
    assert job(host, runtime())["NVSHMEM_HCA_LIST"] == RAILS


def test_a_jobs_own_file_wins_in_podman(host, tmp_path):
    hosts.apply(host, **configure(host, "podman"), rdma_containers=["podman"])
    (tmp_path / "own.conf").write_text("NCCL_IB_HCA=mine\n")
    assert job(host, podman(f"--volume={tmp_path}/own.conf:/etc/nccl.conf:ro"))["NCCL_IB_HCA"] == "mine"
