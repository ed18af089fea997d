"""`site` burns firmware with a stand-in for the tool, and Debian's real mstflint accepts our options."""

import hashlib
import json
import re
import shlex

import pytest

from lab import debian, playbook
from lab.container import START_JOB
from lab.host_tree import HostTree
from lab.shell import LAB

IMAGE = b"MT_0000000838 28.48.1000"
REACHED_ITS_WORK = r"(Cannot|Failed to) open|No valid image|Invalid Image"


@pytest.fixture
def fleet(containers, tmp_path):
    """Returns the hosts, each with two cards, and a function that runs the role's part of site."""
    trees = {name: HostTree(tmp_path / name) for name in ("a", "b", "c")}
    cards = {name: [tree.nic(f"mlx5_{n}", tree.socket(0)).address for n in (0, 1)] for name, tree in trees.items()}
    hosts, inventory = containers(*trees, trees=trees)
    state = json.dumps({"psid": "MT_0000000838", "flash": "28.47.1026", "running": "28.47.1026"})
    for host, own in zip(hosts, cards.values()):
        host.upload(LAB / "standins/flint.py", "/usr/local/bin/mstflint")
        host.shell(f"mkdir /run/cards && cd /run/cards && echo {shlex.quote(state)} | tee {' '.join(own)}")
    (tmp_path / "fw image.bin").write_bytes(IMAGE)

    def site(*options, sha256=None, **variables):
        images = [{"src": "fw image.bin", "sha256": sha256 or hashlib.sha256(IMAGE).hexdigest()}]
        variables = {"nic_firmware_images": images, "rdma_nic_model": "auto", **variables}
        return playbook.play("site", inventory, "--tags=nic_firmware", *options, cwd=tmp_path, **variables)

    return hosts, site


def burns(hosts):
    return [
        [json.loads(line).get("burns", 0) for line in host.shell("awk 1 /run/cards/*").splitlines()] for host in hosts
    ]


def test_each_card_of_an_idle_host_is_burned_once(fleet):
    hosts, site = fleet
    assert "has the SHA-256" in site(sha256="0" * 64, fails=True).text
    assert "burn" in site("--check").text
    assert burns(hosts) == [[0, 0]] * 3
    hosts[1].shell(START_JOB)
    site()
    assert burns(hosts) == [[1, 1], [0, 0], [1, 1]]
    assert site("--limit=a,c").count("changed") == 0


def test_a_failed_burn_stops_the_whole_rolling_update(fleet):
    hosts, site = fleet
    hosts[0].shell("""sed -i 's/}/, "is_broken": true}/' $(ls /run/cards/* | head -n 1)""")
    assert "Burning FS4 image failed" in site(rdma_max_fail_percentage=100, fails=True).text
    assert burns(hosts) == [[0, 0]] * 3


def test_the_real_tools_accept_our_options(machine):
    debian.install(machine, "mstflint")
    machine.shell("head -c 4096 /dev/zero > /tmp/fw.bin")
    card = "-d 0000:ff:00.0"
    commands = [
        "-i /tmp/fw.bin verify",
        "-i /tmp/fw.bin query",
        f"{card} query",
        f"{card} -i /tmp/fw.bin --yes -ir burn",
    ]
    for command in [*(f"mstflint {each}" for each in commands), f"mstlink {card} -p 2 -m -c --json"]:
        assert re.search(REACHED_ITS_WORK, machine.shell(f"! {command} 2>&1")), command
    for command in (f"mstflint {card} --no-such-option query", f"mstlink {card} --no-such-option"):
        assert not re.search(REACHED_ITS_WORK, machine.shell(f"! {command} 2>&1")), command
