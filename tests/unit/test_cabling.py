"""Which cables are on the wrong leaf, and the files that follow from the cables."""

import csv
import io
import random

import pytest

from lab.wiring import Wiring
from plugins.plugin_utils._controller.cabling import files, judge


def misplaced(cables):
    return {(move.cable.host, move.cable.device): move.to for move in judge.find_moves(cables)}


def told(cables):
    return [item.message for _, item in judge.findings(cables, judge.find_moves(cables))]


def test_a_swap_is_told_once_with_both_places():
    wiring = Wiring(8)
    wiring.swap("gpu03-2", "gpu03-5")
    assert told(wiring.cables()) == [
        "Two cables are swapped: gpu03 mlx5_2 is on leaf05 port 3 and belongs on leaf02, and gpu03 mlx5_5 is on"
        " leaf02 port 3 and belongs on leaf05."
    ]


def test_one_stray_cable_and_a_ring_of_three_are_moves():
    wiring = Wiring(8)
    wiring.far_ends["gpu01-0", 1] = ("leaf04", 40)
    wiring.swap("gpu05-1", "gpu05-2")
    wiring.swap("gpu05-2", "gpu05-3")
    messages = told(wiring.cables())
    assert messages[0] == "gpu01 mlx5_0 is on leaf04 port 40, and belongs on leaf00."
    assert len(messages) == 4


@pytest.mark.parametrize("seed", range(30))
def test_planted_swaps_are_found_and_only_those(seed):
    draw = random.Random(seed)
    group = draw.choice([8, 16, 32])
    wiring = Wiring(group * draw.randint(1, 5), draw.choice([4, 8]), group)
    right = {(cable.host, cable.device): cable.switch for cable in wiring.cables()}
    hosts = iter(draw.sample(wiring.hosts, 6))
    for _ in range(draw.randint(0, 3)):
        one, other = next(hosts), next(hosts)
        rail, other_rail = draw.sample(range(wiring.rails), 2)
        wiring.swap(f"{one}-{rail}", f"{draw.choice([one, other])}-{other_rail}")
    cables = wiring.cables()
    draw.shuffle(cables)
    wrong = [(cable.host, cable.device) for cable in cables if cable.switch != right[cable.host, cable.device]]
    assert misplaced(cables) == {end: right[end] for end in wrong}
    assert len(told(cables)) == len(wrong) / 2


def test_two_hosts_are_no_majority():
    wiring = Wiring(2)
    wiring.swap("gpu01-2", "gpu01-5")
    assert misplaced(wiring.cables()) == {}


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("design", ["top of rack", "two at the top of the rack", "any order", "anywhere"])
def test_a_fabric_that_is_not_built_by_rails_gives_no_alarm(design, seed):
    draw = random.Random(seed)
    wiring = Wiring(draw.choice([3, 4, 8, 24]))
    for number, host in enumerate(wiring.hosts):
        leaves = {
            "top of rack": [number // 4] * 8,
            "two at the top of the rack": draw.sample([number // 8 * 2, number // 8 * 2 + 1] * 4, 8),
            "any order": draw.sample(range(8), 8),
            "anywhere": draw.choices(range(8), k=8),
        }[design]
        for rail, leaf in enumerate(leaves):
            wiring.far_ends[f"{host}-{rail}", 1] = (f"leaf{leaf:02}", number * 8 + rail)
    assert misplaced(wiring.cables()) == {}


@pytest.mark.parametrize("name", ["leaf01", "LEAF01", "id-leaf01"])
def test_a_declared_map_needs_no_majority(name):
    first, second = Wiring(1, rails=2).cables()
    assert misplaced([first._replace(declared=name), second]) == {("gpu01", "mlx5_0"): "id-leaf01"}
    assert misplaced([first, second._replace(declared=name)]) == {}


def test_switches_of_one_name_are_told_apart_by_their_ids():
    wiring = Wiring(4)
    wiring.swap("gpu01-0", "gpu01-1")
    (message,) = told([cable._replace(switch_name="Quantum Mellanox Technologies") for cable in wiring.cables()])
    assert "is on Quantum Mellanox Technologies id-leaf01 port 1" in message


def test_the_list_for_the_rack_stays_text_in_a_spreadsheet():
    wiring = Wiring(4)
    wiring.swap("gpu02-0", "gpu02-1")
    names = {"leaf00": "=1+1", "leaf01": 'a,"b"'}
    cables = [cable._replace(switch_name=names.get(cable.switch_name, "")) for cable in wiring.cables()]
    rows = list(csv.reader(io.StringIO(files.moves_csv(cables, judge.find_moves(cables)))))
    assert rows[1] == ["gpu02", "mlx5_0", 'a,"b"', "port 2", "'=1+1", "port 2", "gpu02 mlx5_1"]
    assert len(rows) == 3


def test_slurms_topology_is_that_of_the_recabled_fabric():
    wiring = Wiring(8, group=4)
    wiring.swap("gpu01-0", "gpu08-0")
    cables, nodes = wiring.cables(), {**{host: host for host in wiring.hosts}, "mute": "gpu09", "odd": "a b\nX=1"}
    assert files.topology_conf(cables, judge.find_moves(cables), nodes).splitlines()[1:] == [
        "# Slurm could not read the name of odd.",
        "SwitchName=group1_leaf00 Nodes=gpu01,gpu02,gpu03,gpu04",
        "SwitchName=group2_leaf08 Nodes=gpu05,gpu06,gpu07,gpu08",
        "SwitchName=group3_unknown Nodes=gpu09",
        "SwitchName=spines Switches=group1_leaf00,group2_leaf08,group3_unknown",
    ]
