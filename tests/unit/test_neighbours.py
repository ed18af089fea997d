"""Asking for each rail's switch and for the subnet manager, and judging the answers across hosts."""

import pytest

from lab import hosts
from lab.shell import write
from plugins.module_utils._gpufabric.probe import neighbours, tools, tree
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.plugin_utils._controller.reports.hosts import HostOutcome, make_reports


@pytest.fixture
def node(host):
    hosts.rails(host, hosts.gpu_switches(host, 2))
    hosts.provision(host)
    return host


@pytest.fixture
def ask(node, samples, tmp_path, monkeypatch):
    """With stand-ins for the tools, which print recorded answers."""
    monkeypatch.setattr(tools, "_PATH", str(tmp_path))
    monkeypatch.setattr(neighbours, "_SECONDS", 1)
    recorded = {
        "smpquery": f"/bin/cat {samples}/ibsim/miscabled-$6.txt",
        "sminfo": f"/bin/cat {samples}/ibsim/sminfo.txt",
    }

    def read(**scripts):
        for tool, script in {**recorded, **scripts}.items():
            write(tmp_path / tool, f"#!/bin/sh\n{script}\n", 0o755)
        facts = probe(str(node.root))
        neighbours.read_fabric(tree.Tree(), facts)
        return facts

    return read


def test_a_rail_learns_its_switch_and_its_manager(node, ask):
    facts = ask()
    assert facts["neighbours"]["mlx5_1:1"] == {
        "switch": "0002:c904:0000:0850",
        "name": "MF0;leaf05:MQM9700/U1",
        "port": "3",
    }
    assert facts["subnet_managers"]["mlx5_1:1"] == {"guid": "0002:c903:0000:0001", "priority": 14}
    assert hosts.findings(node, facts) == []


@pytest.mark.parametrize("sminfo", ["echo 'sminfo: iberror: failed: query'; exit 255", "exec /bin/sleep 60"])
def test_a_manager_that_is_dead_or_hangs_is_reported(node, ask, sminfo):
    assert hosts.only(node, ask(sminfo=sminfo)).id == "subnet_manager_down"


def test_a_host_that_cannot_ask_says_so_and_passes(node, ask):
    verdict = hosts.verdict(node, ask(smpquery="exit 255", sminfo="exit 255"))
    assert verdict["findings"] == []
    assert {"cabling", "the subnet manager"} <= set(verdict["unchecked"])


def test_a_map_that_cannot_be_compared_with_the_host_is_not_passed_in_silence(node):
    assert "does not report its switch" in hosts.only(node, cabling_map={"mlx5_0": "leaf00"}).message
    assert "no rail" in hosts.only(node, cabling_map={"mlx5_7": "leaf00"}).message


def test_lldp(samples):
    heard = neighbours.parse_lldp((samples / "lldp/miscabled.json0").read_text())
    assert heard["rail0"] == {"switch": "02:f0:97:4b:7d:53", "name": "leaf1", "port": "swp2"}
    assert neighbours.parse_lldp((samples / "lldp/none.json0").read_text()) == {}


def statuses_with_a_swap(node, **variables):
    outcomes = {}
    for number in range(4):
        leaves = ["b", "a"] if number == 2 else ["a", "b"]
        far = {f"mlx5_{n}:1": {"switch": leaf, "name": leaf, "port": str(number)} for n, leaf in enumerate(leaves)}
        outcomes[f"gpu{number}"] = HostOutcome(hosts.verdict(node, {"neighbours": far}, **variables))
    return [report["status"] for report in make_reports(outcomes)]


def test_only_the_host_with_the_swap_fails_unless_both_its_cables_are_waived(node):
    waivers = [{"id": "rail_miscabled", "subject": f"mlx5_{rail}", "reason": "ticket 7"} for rail in (0, 1)]
    assert statuses_with_a_swap(node) == ["passed", "passed", "failed", "passed"]
    assert "failed" in statuses_with_a_swap(node, verify_waivers=waivers[:1])
    assert "failed" not in statuses_with_a_swap(node, verify_waivers=waivers)
    assert "failed" not in statuses_with_a_swap(node, verify_ignore="rail_miscabled")
