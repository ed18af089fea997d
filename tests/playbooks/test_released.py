"""The playbooks still write what release 0.1.1 wrote, and every name that it offered is still there."""

import json
import shutil
import subprocess
import sys

from lab import hosts
from plugins.module_utils._gpufabric.findings import SEVERITY
from plugins.plugin_utils._controller.install.archive import archive
from released import RECORDED, outputs
from released.changes import CHANGED_DEFAULTS, NOW_AUTO, NOW_ERRORS, keys_in, values_in, without_changed_output


def chosen_ports(plan):
    return [port["name"] for port in plan["ports"] if port["chosen"]]


def test_every_plan_json_has_its_keys_and_its_ports(tmp_path):
    plans = outputs.plans(tmp_path)
    assert sorted(plans) == sorted(file.stem for file in (RECORDED / "plans").iterdir())
    for name, text in plans.items():
        plan, released = json.loads(text), json.loads((RECORDED / "plans" / f"{name}.json").read_text())
        assert keys_in(released) <= keys_in(plan), name
        # Where the inventory gives new addresses, the plan shows the ports and the GID as they will be.
        follows_network = ("gid", "ports") if name.startswith(("netplan", "networkd", "networkmanager")) else ()
        for key in released.keys() - {"steps", *follows_network}:
            assert plan[key] == released[key], name
        assert chosen_ports(plan) == chosen_ports(released), name


def test_switch_configurations_and_manifests_are_the_same(tmp_path):
    released = json.loads((RECORDED / "rendered.json").read_text())
    assert without_changed_output(outputs.rendered(tmp_path)) == without_changed_output(released)


def test_no_public_name_or_default_is_lost(tmp_path):
    def command_help(*words):
        return subprocess.check_output([sys.executable, tmp_path / "gpufabric", *words, "--help"], text=True)

    (tmp_path / "gpufabric").write_bytes(archive())
    released = set((RECORDED / "names.txt").read_text().splitlines())
    # Its documentation has always said that its options and results may change.
    released = {line for line in released if not line.startswith("module gpufabric.rdma.rdma_step ")}
    names = set(outputs.public_names(tmp_path, SEVERITY, command_help))
    assert released - names == {*CHANGED_DEFAULTS, NOW_AUTO, *NOW_ERRORS}
    assert {NOW_AUTO.replace("false", '"auto"'), *(line.replace("warning", "error") for line in NOW_ERRORS)} <= names
    assert {f"{line.partition(' = ')[0]} = null" for line in CHANGED_DEFAULTS} <= names


def test_its_snapshot_gives_its_report(fleet):
    fleet.hosts = {"gpu01": {"rdma_snapshot": str(RECORDED / "snapshot.json")}}
    fleet.play("verify", fails=True)
    report = json.loads((fleet.output / "gpu01/report.json").read_text())
    released = json.loads((RECORDED / "report.json").read_text())
    report["findings"] = [item for item in report["findings"] if item["id"] != "security_update_due"]
    assert values_in(released).items() <= values_in(report).items()
    assert {"GPU health", "partitions"} <= set(report["unchecked"])


def test_its_benchmark_still_shows_on_the_page(fleet):
    hosts.hgx(fleet.add("gpu0"))
    (fleet.output / "gpu0").mkdir(parents=True)
    shutil.copy(RECORDED / "benchmark.json", fleet.output / "gpu0")
    fleet.play("verify", fails=True)
    assert "✓ 390" in (fleet.output / "report.html").read_text()
