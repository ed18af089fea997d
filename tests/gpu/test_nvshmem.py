"""The real NVSHMEM gets the variables that we wrote, and finds its NICs through a stand-in for libibverbs."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from lab import hosts, libraries
from lab.host_tree import LL, ROCE, v1_and_v2
from plugins.module_utils._gpufabric import paths

# NVIDIA's wheel, which PyTorch's brings with it.
NVSHMEM = Path(sysconfig.get_path("purelib"), "nvidia/nvshmem/lib")
START = """
import ctypes, os
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) or cuda.cuCtxSetCurrent(context))
status = ctypes.CDLL("libnvshmem_host.so.3").nvshmemx_hostlib_init_attr(0, None)
ctypes.CDLL(None).fflush(None)
os._exit(status)
"""


@pytest.fixture(scope="module")
def standins(tmp_path_factory):
    if not NVSHMEM.exists():
        pytest.skip("the wheel nvidia-nvshmem is not installed")
    return libraries.build(tmp_path_factory.mktemp("libraries"), "verbs", "sysfs")


@pytest.fixture
def planned(host):
    """Eight rails with two addresses each, of which the second is the fabric's. mlx5_0 is left out."""
    tables = {n: {"gids": v1_and_v2(LL, f"198.51.100.{n + 2}", f"192.0.2.{n * 16 + 2}")} for n in range(8)}
    hosts.rails(host, hosts.gpu_switches(host), ROCE, odd=tables)
    return hosts.apply(
        host,
        rdma_libraries=["nvshmem"],
        rdma_fabric_subnets="192.0.2.0/24",
        rdma_exclude=["mlx5_0"],
        nccl_settings={"NCCL_IB_TC": 106},
    )


def start(host, standins, script=""):
    """Start one process from a shell that has run `script`. Returns the log, and the devices that it may use."""
    variables = libraries.environment(
        f"{standins}:{NVSHMEM}",
        host,
        LD_PRELOAD=str(standins / "sysfs.so"),
        LAB_SHOWS_CLASSES="1",
        NVSHMEM_DISABLE_P2P="1",  # so that it reaches even itself through a NIC
        NVSHMEM_DISABLE_NCCL="1",
        NVSHMEM_SYMMETRIC_SIZE="16M",
        NVSHMEM_DEBUG="INFO",
    )
    argv = ["sh", "-ec", f'{script}\nexec "$@"', "sh", sys.executable, "-c", START]
    run = subprocess.run(argv, env=variables, capture_output=True, text=True, timeout=40, check=False)
    log = run.stdout + run.stderr
    assert run.returncode == 0, log[-3000:]
    names = dict(re.findall(r"device id=(\d+) \(of \d+\), name=(\w+)", log))
    return log, {names[number] for number in re.findall(r"for assignment - idx=.*device id=(\d+)", log)}


def test_nvshmem_takes_the_planned_ports_gids_and_traffic_class(host, standins, planned):
    log, listed = start(host, standins, f". {host.path(paths.LIBRARY_PROFILE)}")
    assert listed == {port.device for port in planned.rails}
    connected = libraries.connections(host)
    assert connected
    assert connected <= {(port.device, target.index) for port, target in planned.gids.targets.items()}
    assert set(re.findall(r"has traffic class (\d+)", log)) == {"106"}


def test_without_the_variables_it_takes_the_excluded_port_and_a_wrong_gid(host, standins, planned):
    _, listed = start(host, standins)
    assert "mlx5_0" in listed
    assert {index for _, index in libraries.connections(host)} - {t.index for t in planned.gids.targets.values()}
