"""The probe, the health queries and the CUDA half of the self-test, on this machine's own GPU."""

import re
import sys
from pathlib import Path

import pytest

from lab import hosts, libraries
from lab.shell import CHECKOUT, run
from plugins.module_utils._gpufabric.checks import gpus
from plugins.module_utils._gpufabric.checks.xids import check_xids
from plugins.module_utils._gpufabric.probe.inspection import inspect
from plugins.module_utils._gpufabric.probe.tree import Tree
from plugins.module_utils._gpufabric.state import ibgda
from plugins.module_utils._gpufabric.state.devices import nvidia_gpus


def ask(field):
    lines = run("nvidia-smi", f"--query-gpu=pci.bus_id,{field}", "--format=csv,noheader").splitlines()
    return {address[-12:].lower(): value for address, value in (line.split(", ") for line in lines)}


def test_the_probe_sees_what_the_driver_sees(facts):
    assert dict.fromkeys(nvidia_gpus(facts), facts["driver"]["loaded_version"]) == ask("driver_version")


def test_the_health_query_agrees_with_a_query_by_fields(facts):
    assert facts["gpu_query"]["failure"] is None
    health = facts["gpu_query"]["gpus"]
    assert {address: gpu["name"] for address, gpu in health.items()} == ask("name")
    for address, count in ask("ecc.errors.uncorrected.volatile.total").items():
        assert health[address]["uncorrected_ecc"] == (int(count) if count.isdecimal() else None)


def test_the_driver_tells_whether_it_runs_with_the_options_for_ibgda(facts):
    assert ibgda.is_in_effect(facts) is not None


def test_a_working_gpu_has_no_finding(facts):
    checks = (gpus.check_binding, gpus.check_driver, gpus.check_health, check_xids)
    assert [item for check in checks for item in check(facts)] == []


def test_gpu_memory_is_filled_exported_and_read_back(facts, host, tmp_path):
    """The stand-in NIC moves nothing, so the test must get as far as the comparison, and fail there."""
    hosts.rails(host, hosts.gpu_switches(host, 1))
    variables = libraries.environment(libraries.build(tmp_path, "verbs"), host, LAB_MOVES_DATA="1", LAB_FAULT="lost")
    target = {"device": "mlx5_0", "port": 1, "gid_index": None, "pkey_index": 0, "methods": ["peermem", "DMA-BUF"]}
    results = libraries.selftest([{**target, "gpu": gpu} for gpu in (nvidia_gpus(facts)[0], "0000:ff:1f.0")], variables)
    real, absent = ([attempt["failure"] for attempt in result["attempts"]] for result in results)
    assert real[0]["call"] == "the comparison"
    assert real[1]["call"] == "the comparison" or not facts["driver"]["loaded_open"]
    assert absent[0]["call"] == "cuDeviceGetByPCIBusId"
    assert absent[0]["error"].startswith("CUDA_ERROR_")


def test_the_bytes_that_go_to_the_gpu_come_back(facts):
    script = """
import os, sys
from plugins.module_utils._gpufabric.selftest.cuda import GpuMemory
memory, pattern = GpuMemory(sys.argv[1], 1 << 21, lambda call: None), os.urandom(1 << 21)
memory.write(pattern)
print(memory.read() == pattern)
"""
    assert run(sys.executable, "-c", script, nvidia_gpus(facts)[0], cwd=CHECKOUT).strip() == "True"


def test_the_drivers_libraries_load_and_a_login_shell_answers(facts):
    assert facts["job_needs"]["libraries"]["missing"] == []
    assert facts["job_needs"]["blocked_modules"] == {}
    assert facts["asked_login_shell"]


def test_bar1_is_as_large_as_the_driver_says(facts):
    for address in nvidia_gpus(facts):
        if not Path(f"/sys/bus/pci/devices/{address}/resource").exists():
            pytest.skip("this machine's sysfs does not show the BARs")
        said = re.search(r"BAR1 Memory Usage\s+Total\s+: (\d+) MiB", run("nvidia-smi", "-q", "-i", address))
        assert facts["pci"][address]["bar1_mib"] == int(said[1])


def test_each_gpu_tells_what_the_list_of_parts_needs(facts):
    identities = inspect(Tree(), facts)["gpus"]
    for address in nvidia_gpus(facts):
        assert identities[address]["firmware"]
        assert identities[address]["part_number"]
