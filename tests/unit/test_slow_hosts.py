"""The search for slow hosts and paths, on a simulated fleet."""

import json

import pytest

from lab import rounds
from lab.slow_fleet import SlowFleet
from plugins.module_utils._gpufabric.settings.variables import normalise
from plugins.plugin_utils._controller.benchmark.session import Session


def quiet(count, **options):
    return SlowFleet(count, **{"per_leaf": 4, "disturbed": 0, **options})


@pytest.mark.parametrize("knows_leaves", [True, False])
@pytest.mark.parametrize("count", [1, 3, 10])
@pytest.mark.parametrize("seed", range(3))
def test_slow_hosts_are_named_despite_noise(seed, count, knows_leaves):
    fleet = SlowFleet(131, seed, knows_leaves=knows_leaves)
    slow = fleet.slow_down(count)
    found, taken = fleet.search()
    assert found == {"host_slow": slow}
    assert taken <= 15


@pytest.mark.parametrize("per_leaf", [2, 3, 100])
@pytest.mark.parametrize("count", range(3, 8))
def test_any_host_of_a_small_fleet_is_found(count, per_leaf):
    for number in range(count):
        fleet = quiet(count, per_leaf=per_leaf)
        fleet.speeds = {f"gpu{number}": 0.5}
        assert fleet.search()[0] == {"host_slow": {f"gpu{number}"}}


@pytest.mark.parametrize("count", [2, 3, 8, 33])
def test_a_healthy_fleet_has_no_finding(count):
    assert quiet(count).search()[0] == {}


def test_a_host_that_passes_line_rate_and_is_far_below_the_median_is_named():
    fleet = quiet(12)
    fleet.speeds = {"gpu5": 0.6}
    assert fleet.search(benchmark_min_busbw=10)[0] == {"host_slow": {"gpu5"}}
    assert fleet.search(benchmark_min_busbw=10, benchmark_min_median_share=0)[0] == {}


def test_hosts_with_fewer_rails_are_compared_with_their_own_kind():
    fleet = quiet(12)
    for name in fleet.on("leaf2"):
        del fleet.hosts[name]["rails"][1]
        fleet.speeds[name] = 0.5
    assert fleet.search()[0] == {}


def test_a_host_on_which_the_run_crashes_is_named():
    fleet = quiet(8)
    fleet.speeds = {"gpu6": 0}
    assert fleet.search()[0] == {"host_slow": {"gpu6"}}
    assert "the run failed" in str(fleet.reports["gpu6"]["findings"])


@pytest.mark.parametrize("per_leaf", [2, 3, 4])
def test_bad_uplinks_are_not_taken_for_bad_hosts(per_leaf):
    fleet = quiet(5 * per_leaf, per_leaf=per_leaf)
    fleet.is_slow = lambda _, leaves: "leaf2" in leaves and len(leaves) > 1
    assert fleet.search()[0] == {"path_slow": fleet.on("leaf2")}


def test_a_bad_leaf_is_not_taken_for_bad_hosts():
    fleet = quiet(16)
    fleet.is_slow = lambda _, leaves: "leaf1" in leaves
    assert fleet.search()[0] == {"path_slow": fleet.on("leaf1")}


def test_a_bad_path_names_both_of_its_leaves():
    fleet = quiet(16)
    fleet.is_slow = lambda _, leaves: {"leaf2", "leaf3"} <= leaves
    assert fleet.search()[0] == {"path_slow": fleet.on("leaf2", "leaf3")}


def test_two_leaves_with_a_bad_path_are_named():
    fleet = quiet(8)
    fleet.is_slow = lambda _, leaves: len(leaves) > 1
    assert fleet.search()[0] == {"path_slow": set(fleet.hosts)}


def test_with_unknown_leaves_bad_uplinks_blame_no_host():
    fleet = quiet(15, per_leaf=3, knows_leaves=False)
    fleet.is_slow = lambda _, leaves: "leaf1" in leaves and len(leaves) > 1
    assert set(fleet.search()[0]) == {"slow_not_isolated"}


def test_a_fault_that_shows_only_in_a_large_group_is_narrowed_by_halving():
    fleet = quiet(32)
    fleet.is_slow = lambda hosts, _: "gpu9" in hosts and len(hosts) >= 8
    assert fleet.search()[0] == {"slow_not_isolated": fleet.on("leaf2", "leaf3")}


def test_where_all_are_slow_no_host_is_blamed():
    fleet = quiet(64)
    fleet.speeds = dict.fromkeys(fleet.hosts, 0.5)
    found, taken = fleet.search()
    assert found == {"slow_not_isolated": set(fleet.hosts)}
    assert taken <= 15


@pytest.mark.parametrize("count", [3, 8])
def test_a_launcher_that_starts_nothing_keeps_its_own_finding(count):
    fleet = quiet(count)
    fleet.speeds = dict.fromkeys(fleet.hosts, 0)
    assert fleet.search()[0] == {"nccl_test_failed": {"gpu0"}}


def test_no_host_is_in_two_groups_of_a_round_and_the_session_survives_json():
    session, settings = Session(quiet(9).hosts), normalise({})
    session.advance({}, settings)
    while session.jobs:
        groups = session.groups if session.stage == "search" else [list(session.hosts)]
        members = [name for group in groups for name in group]
        assert len(members) == len(set(members))
        outputs = [{"rc": 0, "output": rounds.nccl_output(40 if "gpu4" in group else 96)} for group in groups]
        session = Session(**json.loads(json.dumps(vars(session))))
        session.advance({"gpu0": outputs}, settings)
    assert "host_slow" in str(session.reports(settings)["gpu4"])
