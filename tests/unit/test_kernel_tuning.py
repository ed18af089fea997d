"""NUMA balancing, the neighbour table and the CPU governor."""

import pytest

from lab import hosts
from lab.host_tree import IB, ROCE
from lab.steps import commands, step
from plugins.module_utils._gpufabric import managed_files

SYSCTLS = managed_files.SYSCTLS.path


def kernel(host, layer=ROCE, limits=(128, 512, 1024), balancing=1, governor="schedutil"):
    hosts.hgx(host, layer)
    host.write("/proc/sys/kernel/numa_balancing", balancing)
    host.files("/proc/sys/net/ipv4/neigh/default", **{f"gc_thresh{n}": limit for n, limit in enumerate(limits, 1)})
    for policy in ("policy0", "policy1"):
        files = {"scaling_governor": governor, "scaling_available_governors": "performance schedutil"}
        host.files(f"/sys/devices/system/cpu/cpufreq/{policy}", **files)


def drift(host, **variables):
    return hosts.subjects(hosts.findings(host, **variables), "tuning_drift")


@pytest.mark.parametrize(
    ("options", "peers", "soft_limit"),
    [
        ({}, 64, None),
        ({}, 65, 2048),
        ({}, 1000, 16384),
        ({"layer": IB}, 1000, None),
        ({"limits": (4096, 8192, 16384)}, 200, None),
    ],
)
def test_the_neighbour_table_grows_only_where_the_rails_can_fill_it(host, options, peers, soft_limit):
    kernel(host, **options)
    planned = step(host, "host_tuning", host_tuning_peers=peers)
    assert (f"net.ipv4.neigh.default.gc_thresh2 = {soft_limit}\n" in planned.files.get(SYSCTLS, "")) == bool(soft_limit)
    assert (
        (SYSCTLS in planned.files)
        == bool(commands(planned))
        == bool(drift(host, host_tuning_peers=peers))
        == bool(soft_limit)
    )
    assert not planned.disruptive


@pytest.mark.parametrize(("balancing", "is_on"), [(0, False), (1, True), (2, True)])
def test_numa_balancing_is_turned_off_only_on_request_and_read_back(host, balancing, is_on):
    kernel(host, balancing=balancing)
    assert SYSCTLS not in step(host, "host_tuning").files
    planned = step(host, "host_tuning", host_tuning_numa_balancing=False)
    assert "kernel.numa_balancing = 0\n" in planned.files[SYSCTLS]
    assert bool(commands(planned)) == bool(drift(host, host_tuning_numa_balancing=False)) == is_on


def test_the_governor_is_read_back_from_every_cpu_and_must_exist(host):
    kernel(host, governor="performance")
    assert drift(host, host_tuning_cpu_governor="performance") == []
    host.write("/sys/devices/system/cpu/cpufreq/policy1/scaling_governor", "schedutil")
    assert drift(host, host_tuning_cpu_governor="performance") == ["cpufreq"]
    assert "one of performance, schedutil" in step(host, "host_tuning", host_tuning_cpu_governor="ondemand").errors[0]
