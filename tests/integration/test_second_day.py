"""The commands of the pages on second-day tasks and symptoms, in their order. test_kernel.py runs the kernel's."""

import json
import shutil

from lab import hosts, manual, playbook
from lab.host_tree import HostTree
from lab.playbook import finding_ids, report


def test_each_command_does_what_the_page_says(containers, tmp_path):
    trees = {name: HostTree(tmp_path / name) for name in ("gpu01", "gpu02")}
    cards = {name: hosts.rails(tree, [tree.socket(0), tree.socket(0)]) for name, tree in trees.items()}
    (first, second), inventory = containers("gpu01", "gpu02", trees=trees)
    written = json.loads(inventory.read_text())
    written["gpu_nodes"]["vars"].update(rdma_nic_model="auto", benchmark_address="127.0.0.1")
    newcomer = written["gpu_nodes"]["hosts"].pop("gpu02")
    inventory.write_text(json.dumps(written))
    _kernel, preview, upgrade, way_back, plan, add, replaced, accept = manual.commands_on(
        inventory, "docs/second-day.md"
    )

    def run(argv, **options):
        return playbook.command(*argv, cwd=tmp_path, **options)

    def driver(container):
        return container.testinfra().package("nvidia-open").version

    playbook.play("site", inventory, cwd=tmp_path)
    assert "620.40.02" in run(preview).text
    assert driver(first) == "580.178.04-1"
    run(upgrade)
    assert driver(first) == "620.40.02-1"
    run(way_back)
    assert driver(first) == "580.178.04-1"

    playbook.play("site", inventory, cwd=tmp_path, nvidia_driver_version="580.95.05")  # not the branch's newest
    written["gpu_nodes"]["hosts"]["gpu02"] = newcomer
    inventory.write_text(json.dumps(written))
    assert "1 to change" in run(plan).text
    run(add)
    assert driver(second) == "580.95.05-1"
    assert "2 of 2 hosts passed" in (tmp_path / "rdma-output/report.html").read_text()

    benchmark = manual.commands_on(inventory, "docs/symptoms.md")[-1]
    assert "ERROR bandwidth_low" in run(benchmark, fails=True).text  # stand-in devices move nothing

    trees["gpu01"].write("/sys/class/infiniband/mlx5_1/node_guid", "a088:c203:00ff:0000")
    run(replaced)
    assert report(tmp_path, "gpu01")["status"] == "passed"

    shutil.rmtree(trees["gpu01"].path(cards["gpu01"][1].directory))
    trees["gpu01"].path("/sys/class/infiniband/mlx5_1").unlink()
    run(replaced, fails=True)
    assert "rail_missing" in finding_ids(tmp_path, "gpu01", "error")
    run(accept)
    assert run(replaced).count("changed") == 0
