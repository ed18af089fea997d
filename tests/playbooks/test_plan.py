import csv
import json
import sys

import pytest

from lab import hosts, playbook
from lab.host_tree import ROCE
from lab.hosts import HGX_RAILS
from lab.shell import CHECKOUT

HGX_LINE = "NCCL_IB_HCA==" + ",".join(f"{name}:1" for name in HGX_RAILS)


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_the_example_host_with_amds_gpus_is_planned_amds_driver(tmp_path):
    playbook.play("plan", CHECKOUT / "inventory/examples/mi300x/hosts.yml", cwd=tmp_path)
    planned = (tmp_path / "rdma-output/mi300x/plan.json").read_text()
    assert "amdgpu-dkms" in planned
    assert "nvidia-open" not in planned


def test_a_bare_host_is_planned_and_left_as_it_was(fleet):
    host = fleet.add("node")
    hosts.hgx(host, ROCE)
    before = contents(host.root)
    run = fleet.play("plan")
    assert run.count("changed") == 0
    assert contents(host.root) == before
    assert fleet.conf("node") == [HGX_LINE]
    plan = fleet.document("node", "plan.json")
    assert plan["schema"] == 1
    assert [(port["gid_index"], port["distance"]) for port in plan["ports"] if port["chosen"]] == [(3, "PIX")] * 8
    assert all(port["reason"] for port in plan["ports"])
    files = fleet.output / "node/files"
    assert (files / "etc/nccl.conf").read_text() == (fleet.output / "node/nccl.conf").read_text()
    assert "doca/3.2.3/ubuntu24.04/x86_64" in (files / "etc/apt/sources.list.d/gpufabric-doca.list").read_text()
    assert "nvidia-peermem" in (files / "etc/modules-load.d/gpufabric-peermem.conf").read_text()


def test_a_host_with_no_safe_plan_fails_alone_and_loses_its_earlier_file(fleet):
    hosts.hgx(fleet.add("good"))
    hosts.hgx(fleet.add("bad", rdma_expected_rails=9))
    (fleet.output / "bad").mkdir(parents=True)
    (fleet.output / "bad/nccl.conf").write_text("from an earlier run")
    run = fleet.play("plan", fails=True)
    assert "rdma_expected_rails is 9" in run.text
    assert run.count("failed", "bad") == 1
    assert run.count("failed", "good") == 0
    assert not (fleet.output / "bad/nccl.conf").exists()
    assert fleet.conf("good") == [HGX_LINE]


@pytest.mark.parametrize("where", ["ini", "yaml", "command line"])
def test_variables_mean_the_same_wherever_they_are_typed(where, host, tmp_path):
    hosts.hgx(host, ROCE)
    typed = {
        "rdma_nic_model": "CX7-RoCE",
        "nccl_ib_gid_index": "-1",
        "nccl_min_version": "2.20",
        "nccl_net_gdr_level": "pix",
        "rdma_exclude": '"mlx5_10, mlx5_11"',
        "rdma_fabric_subnets": "192.0.2.7/24",
        "rdma_expected_rails": "",
        "nccl_adopt": "yes",
        "nccl_settings": """'{"NCCL_IB_TC": 106, "NCCL_CROSS_NIC": false}'""",
    }
    pairs = " ".join(f"{name}={value}" for name, value in typed.items())
    line = f"node ansible_connection=local ansible_python_interpreter={sys.executable} rdma_sysroot=host"
    (tmp_path / "hosts.ini").write_text(f"[gpu_nodes]\n{line} {pairs if where == 'ini' else ''}\n")
    (tmp_path / "group_vars").mkdir()
    if where == "yaml":
        (tmp_path / "group_vars/all.yml").write_text("".join(f"{name}: {value}\n" for name, value in typed.items()))
    playbook.play("plan", "hosts.ini", *(["-e", pairs] if where == "command line" else []), cwd=tmp_path)
    lines = (tmp_path / "rdma-output/node/nccl.conf").read_text().splitlines()
    assert [line for line in lines if line.startswith("NCCL")] == [
        HGX_LINE.partition(",mlx5_10")[0],
        "NCCL_IB_GID_INDEX=3",
        "NCCL_NET_GDR_LEVEL=PIX",
        "NCCL_CROSS_NIC=0",
        "NCCL_IB_TC=106",
    ]


def test_a_hosts_text_is_never_evaluated(fleet):
    host = fleet.add("node")
    hosts.hgx(host)
    host.write("/etc/nccl.conf", "NCCL_DEBUG_FILE={{ 6 * 7 }}\n# {% if %}")
    host.write("/etc/environment", "NCCL_IB_HCA={{6*7}}")
    fleet.play("plan")
    assert fleet.conf("node") == [HGX_LINE, "NCCL_DEBUG_FILE={{ 6 * 7 }}"]
    fleet.play("verify", fails=True)
    assert "NCCL_IB_HCA={{6*7}}" in json.dumps(fleet.document("node", "report.json"))


def test_a_vaulted_password_is_read_and_shown_nowhere(fleet):
    hosts.hgx(fleet.add("node"))
    (fleet.directory / "key").write_text("key")
    vault = ["--vault-password-file", "key"]
    encrypt = ["ansible-vault", "encrypt_string", *vault, "--name", "rdma_mirror_password", "--output", "secret.yml"]
    playbook.command(*encrypt, "hunter2", cwd=fleet.directory)
    mirror = {"ofed_mirror": "https://mirror.example.org/doca", "rdma_mirror_username": "ops"}
    run = fleet.play("plan", "-vvv", "-e", "@secret.yml", *vault, **mirror)
    assert (fleet.output / "node/files/etc/apt/auth.conf.d/gpufabric-doca.conf").exists()
    assert "hunter2" not in run.output
    assert not any(b"hunter2" in content for content in contents(fleet.output).values())


SCHEME = {"first": "10.100.0.0/24", "rail_step": "0.1.0.0", "host_step": "0.0.0.1"}


def test_a_new_roce_cluster_is_planned_as_it_will_be(fleet):
    for number in range(1, 7):
        hosts.new_roce_host(fleet.add(f"gpu0{number}"), 2, names=[f"mlx5_{number}", "mlx5_9"])
    fleet.hosts["gpu06"]["cabling_map"] = {"rail1": "=leaf1"}
    run = fleet.play("plan", fabric_network_scheme=SCHEME, rdma_rail_names=True, nccl_ib_gid_index="pin")
    assert fleet.conf("gpu03") == ["NCCL_IB_HCA==mlx5_rail0:1,mlx5_rail1:1", "NCCL_IB_GID_INDEX=3"]
    assert {port["gid_index"] for port in fleet.document("gpu03", "plan.json")["ports"]} == {None}
    assert run.output.count("== The ports of gpu[01-06] ==") == run.output.count("== The ports of") == 1
    assert "rail1 10.101.0.1/24 ... 10.101.0.6/24" in run.text
    assert "will show each rail's GID index and whether the links come up" in run.text
    fleet.play("plan", "--limit", "gpu02", fabric_network_scheme=SCHEME)
    rows = list(csv.reader((fleet.output / "addresses.csv").read_text().splitlines()))
    assert rows[0][:6] == ["Host", "Rail", "MAC", "Address", "Gateway", "Switch port"]
    assert len(rows) == 1 + 6 * 2
    assert [rows[-1][column] for column in (0, 1, 3, 5)] == ["gpu06", "rail1", "'10.101.0.6/24", "'=leaf1"]


@pytest.mark.parametrize(
    ("other", "clashes"),
    [
        ({"fabric_network_scheme": SCHEME}, True),
        ({"fabric_network_scheme": SCHEME, "fabric_network_host_number": "{{ 6 + 2 }}"}, False),
        ({"fabric_network_rails": [{"interface": "eth5", "address": "10.101.0.7/16"}]}, True),
    ],
)
def test_an_address_of_a_host_outside_the_limit_is_refused(fleet, other, clashes):
    hosts.new_roce_host(fleet.add("a-gpu07", fabric_network_scheme=SCHEME), 2)
    fleet.add("b-gpu07", **other)
    run = fleet.play("plan", "--limit", "a-gpu07", fails=clashes)
    assert ("is given to a-gpu07, b-gpu07" in run.text) == clashes


def test_air_gap_lists_nvidias_own_addresses_for_each_kind_of_host(fleet):
    hosts.hgx(fleet.add("old", ofed_mirror="https://mirror.example.org/doca"))
    hosts.hgx(fleet.add("new", ofed_version="3.5.0"))
    fleet.play("air_gap")
    listing = (fleet.output / "air-gap.txt").read_text()
    assert "  https://linux.mellanox.com/public/repo/doca/3.2.3/ubuntu24.04/x86_64/  for old\n" in listing
    assert "/doca/3.5.0/ubuntu24.04/x86_64/  for new\n" in listing
    assert "/repos/ubuntu2404/x86_64/3bf863cc.pub\n" in listing
    assert "  linux-headers-6.8.0-60-generic (ubuntu 24.04 x86_64)\n" in listing
    assert "doca-ofed" not in listing
