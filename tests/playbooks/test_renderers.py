import json

import yaml

from lab import hosts, playbook
from lab.host_tree import ROCE
from lab.shell import CHECKOUT

EVPN = CHECKOUT / "inventory/examples/evpn/hosts.ini"


def test_switches_writes_one_platform_and_its_plan_serves_the_filters(fleet):
    playbook.play("switches", EVPN, cwd=fleet.directory, switch_fabric_platform="frr")
    playbook.play("switches", EVPN, cwd=fleet.directory)
    assert {path.suffix for path in (fleet.output / "switches").iterdir()} == {".cfg", ".json"}
    fleet.add("node", plan=json.loads((fleet.output / "switches/plan.json").read_text())["switches"]["leaf1"])
    run = fleet.tasks(
        """    - debug: {msg: "{{ '111 100111 Enable' | gpufabric.rdma.judge_nve(plan) | length }} faults"}"""
    )
    assert "3 faults" in run.text


def test_kubernetes_replaces_its_own_files_and_keeps_the_operators(fleet):
    hosts.hgx(fleet.add("node"), ROCE)
    fleet.play("kubernetes", kubernetes_fabric_gdr_levels="PIX")
    (fleet.output / "kubernetes/mine.yaml").write_text("kind: Namespace")
    assert "Set kubernetes_fabric_ipam" in fleet.play("kubernetes").text
    assert [path.name for path in (fleet.output / "kubernetes/jobs").iterdir()] == ["nccl-test.yaml"]
    assert (fleet.output / "kubernetes/mine.yaml").exists()
    assert len(list(yaml.safe_load_all((fleet.output / "kubernetes/attachments.yaml").read_text()))) == 8


def test_kubernetes_writes_nothing_for_hosts_of_two_shapes(fleet):
    hosts.hgx(fleet.add("roce"), ROCE)
    hosts.hgx(fleet.add("infiniband"))
    assert "hosts of different shapes" in fleet.play("kubernetes", fails=True).text
    assert not fleet.output.exists()
