"""Broadcom's QoS and provider. `dcb` is a stand-in, and configfs is a directory."""

import json
import os
import re
import subprocess

import pytest

from lab import hosts
from lab.amd_hosts import POLLARA, build
from lab.shell import LAB
from lab.steps import step
from plugins.module_utils._gpufabric.probe import nic_settings
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.probe.tree import Tree

UNIT = "/etc/systemd/system/gpufabric-roce.service"
CONFIGFS = "/sys/kernel/config/bnxt_re"


@pytest.fixture
def port(host, tools):
    """Return the file in which the stand-in keeps the one rail's settings."""
    build(host, gpus=1)
    (tools / "dcb").symlink_to(LAB / "standins/dcb.py")
    (name,) = (name for name, netdev in probe(str(host.root))["netdevs"].items() if netdev["pci"])
    (tools / f"dcb-{name}").write_text(json.dumps({"pfc": {"prio_pfc": [False] * 8}}))
    host.path(f"{CONFIGFS}/mlx5_0/ports/1/cc").mkdir(parents=True)
    return tools / f"dcb-{name}"


def read(host):
    tree = Tree(str(host.root))
    tree.is_live, tree.local = True, lambda path: str(host.path(path))
    return {"qos": nic_settings.read_qos(tree, probe(str(host.root)))}


def run_unit(host, tools, **variables):
    unit = step(host, "roce", facts=read(host), roce_qos=True, **variables).files[UNIT]
    assert "mlnx_qos" not in unit
    for command in re.findall(r"^ExecStart=-sh -c '((?:dcb|mkdir).*)'$", unit, re.MULTILINE):
        in_tree = command.replace("/sys/", f"{host.root}/sys/")
        subprocess.run(["sh", "-c", in_tree], env={"PATH": f"{tools}:{os.defpath}"}, check=False, capture_output=True)


def faults(host, **variables):
    found = hosts.findings(host, read(host), roce_qos=True, **variables)
    return [item.message for item in found if item.id in ("qos_drift", "unreadable")]


def test_the_unit_sets_what_verify_reads_back(host, tools, port):
    assert "it trusts pcp, PFC is on for no priority, DSCP 26 is not priority 3, ECN is off" in faults(host)[0]
    run_unit(host, tools)
    assert faults(host) == []
    assert json.loads(port.read_text())["ets"]["prio-tc"] == [["all", "0"], ["3", "1"]]


def test_running_it_again_with_another_priority_leaves_no_duplicates(host, tools, port):
    for priority in (3, 3, 5):
        run_unit(host, tools, roce_priority=priority)
    assert json.loads(port.read_text())["app"] == {"dscp_prio": [[26, 5], [48, 7]], "dgram_port_prio": [[4791, 5]]}
    assert faults(host, roce_priority=5) == []


def test_a_second_entry_for_the_dscp_is_drift(host, tools, port):
    run_unit(host, tools)
    state = json.loads(port.read_text())
    state["app"]["dscp_prio"].insert(0, [26, 0])
    port.write_text(json.dumps(state))
    assert "DSCP 26 is not priority 3" in faults(host)[0]


@pytest.mark.parametrize(("value", "is_fine"), [("0x1", True), ("1", True), ("0x0", False), ("", False)])
@pytest.mark.usefixtures("port")
def test_congestion_control_is_read_back(host, tools, value, is_fine):
    run_unit(host, tools)
    host.write(f"{CONFIGFS}/mlx5_0/ports/1/cc/cc_mode", value)
    assert (faults(host) == []) == is_fine


@pytest.mark.usefixtures("port")
def test_an_unreadable_dscp_for_cnps_is_not_healthy(host, tools):
    run_unit(host, tools)
    host.path(f"{CONFIGFS}/mlx5_0/ports/1/cc/cnp_dscp").unlink()
    assert "the DSCP of its CNPs cannot be read" in faults(host)[0]


def test_a_port_without_dcb_is_refused_and_never_healthy(host, port):
    port.unlink()
    assert "`dcb` cannot read" in step(host, "roce", facts=read(host), roce_qos=True).errors[0]
    assert faults(host) == ["Its QoS settings cannot be read."]


@pytest.mark.usefixtures("port")
def test_ecn_is_refused_by_name_where_the_driver_has_no_configfs(host):
    host.path(CONFIGFS).rename(host.path("/gone"))
    assert "roce_ecn cannot be set" in step(host, "roce", facts=read(host), roce_qos=True).errors[0]
    assert step(host, "roce", facts=read(host), roce_qos=True, roce_ecn=False).errors == []


@pytest.mark.parametrize(
    ("options", "library", "is_mounted"),
    [
        ({}, "/usr/local/lib/libbnxt_re-rdmav34.so", True),
        ({}, "/usr/lib/x86_64-linux-gnu/libibverbs/libbnxt_re-rdmav34.so", False),
        ({"nic": POLLARA}, "/usr/lib/x86_64-linux-gnu/libibverbs/libionic-rdmav34.so", True),
    ],
)
def test_containers_get_a_provider_that_their_images_lack(host, options, library, is_mounted):
    build(host, **options)
    host.write(library, "")
    files = step(host, "nccl", rdma_containers=["enroot", "podman"]).files
    target = f"/usr/lib/x86_64-linux-gnu/libibverbs/{library.rpartition('/')[2]}"
    lines = [line for line in files["/etc/enroot/mounts.d/90-gpufabric.fstab"].splitlines() if target in line]
    assert bool(lines) == (f"{library}:{target}" in files["/etc/containers/mounts.conf"]) == is_mounted
    assert "noexec" not in "".join(lines)
