"""`accept` on two guests with real Soft-RoCE traffic. They have no GPU stack, so they cannot be accepted. In order."""

import csv
import json
import re

import pytest

from lab import link_tools, playbook
from lab.guest import Guest, star

# Emulated Soft-RoCE moves a small fraction of the rate that it reports.
SLOW = {"benchmark_min_share": 0.0001, "benchmark_seconds": 12, "benchmark_message_bytes": 16384}
CONFIGURATION = "find /etc /usr/local -type f -printf '%p %T@\\n' | sort | sha256sum"


@pytest.fixture(scope="module")
def guests():
    cables = star(2)
    with (
        Guest.running("gpufabric-accept-left", number=0, cables=cables[0]) as left,
        Guest.running("gpufabric-accept-right", number=1, cables=cables[1]) as right,
    ):
        for guest, heat in ((left, "62"), (right, "93")):
            answer = link_tools.mlxlink_output({"Temperature [C]": f"{heat} [-10..80]"})
            script = f"#!/bin/sh\necho '{answer}'"
            guest.shell(f"cd /usr/local/bin && cat > mlxlink <<'END'\n{script}\nEND\nchmod +x mlxlink")
        yield {"left": left, "right": right}


@pytest.fixture
def inventory(guests, tmp_path):
    hosts = {
        name: {**own.connection(), "benchmark_address": f"192.0.2.{10 + n}"}
        for n, (name, own) in enumerate(guests.items())
    }
    gone = {"ansible_host": "127.0.0.1", "ansible_port": 1}
    (tmp_path / "hosts.json").write_text(json.dumps({"gpu_nodes": {"hosts": {"gone": gone, **hosts}}}))
    return "hosts.json"


def criteria(folder):
    """By criterion, the counts of hosts that passed, failed and did not run."""
    rows = re.findall(r'class="word">([\w-]+)</th>(.*?)</tr>', (folder / "acceptance.html").read_text(), re.DOTALL)
    return {name: list(map(int, re.findall(r'"count">(\d+)', row))) for name, row in rows}


def test_it_soaks_the_rails_names_the_hot_module_and_changes_no_configuration(guests, inventory, tmp_path):
    before = [guest.shell(CONFIGURATION) for guest in guests.values()]
    print(playbook.play("accept", inventory, cwd=tmp_path, fails=True, benchmark_soak_minutes=1.2, **SLOW).output)
    output = tmp_path / "rdma-output"
    counts = criteria(output)
    assert (counts["Links"], counts["NCCL"], counts["Soak"]) == ([1, 1, 1], [0, 0, 3], [2, 0, 1])
    assert json.loads((output / "left/benchmark.json").read_text())["soak_seconds"] == 72
    parts = {(row["host"], row["part"]) for row in csv.DictReader((output / "parts.csv").read_text().splitlines())}
    assert parts == {("gone", "unknown"), *((host, part) for host in guests for part in ("GPU", "NIC", "module"))}
    assert [guest.shell(CONFIGURATION) for guest in guests.values()] == before


def test_an_interrupted_run_leaves_the_parts_an_unfinished_page_and_no_process(guests, inventory, tmp_path):
    with playbook.running("accept", inventory, cwd=tmp_path, **SLOW):
        guests["left"].wait_until("pgrep ib_write_bw", seconds=900)
    for guest in guests.values():
        guest.wait_until("! pgrep -f '[i]b_write_bw|[A]nsiballZ|[a]sync_wrapper'", seconds=300)
    assert "Unfinished" in (tmp_path / "rdma-output/acceptance.html").read_text()
    assert "module" in (tmp_path / "rdma-output/parts.csv").read_text()
