"""Which hosts enter the roll, and which of them comes first."""

import pytest

from lab import hosts
from lab.actions import Controller
from lab.host_tree import ROCE
from lab.steps import step, write_files
from plugins.module_utils._gpufabric import managed_files
from plugins.plugin_utils._controller.run.chain import CHAIN
from plugins.plugin_utils._controller.run.roll import DISRUPTIVE, FILES, NOTHING, announcement, order


def test_hosts_whose_stack_changes_come_first_and_converged_ones_stay_out():
    changes = {"converged": NOTHING, "conf": FILES, "bare": DISRUPTIVE, "new": DISRUPTIVE}
    assert order(changes, ["1", "50%"]) == {"hosts": ["bare", "new", "conf"], "first_batch": 1, "later_batches": [2]}


@pytest.mark.parametrize(
    ("serial", "first", "later"), [(["4"], 4, [4]), (["1%"], 1, [1]), (["1", "2", "50%"], 1, [2, 5])]
)
def test_a_percentage_is_of_the_whole_fleet_and_at_least_one_host(serial, first, later):
    roll = order({f"gpu{number}": DISRUPTIVE if number < 3 else NOTHING for number in range(10)}, serial)
    assert (roll["first_batch"], roll["later_batches"]) == (first, later)


def test_the_survey_tells_a_bare_host_from_a_converged_one_and_from_one_that_lacks_a_file(host):
    def changes():
        return Controller(host).look("survey", of="site")["changes"]

    hosts.hgx(host, ROCE)
    assert changes() == DISRUPTIVE
    hosts.working_stack(host)
    for name in CHAIN:
        write_files(host, step(host, name))
    assert changes() == NOTHING
    host.path(managed_files.PAM_LIMITS.path).unlink()
    assert changes() == FILES


@pytest.mark.parametrize(
    ("run", "verdict", "outcome"),
    [
        ({"changed_in_run": True}, {}, "proven"),
        ({"changed_in_run": False}, {}, "unproven"),
        ({"changed_in_run": True, "memory": {"deferrals": ["ofed"]}}, {}, "unproven"),
        ({"changed_in_run": True}, {"msg": "peermem_missing"}, "failed"),
    ],
    ids=["changed and passed", "unchanged", "deferred", "changed and failed"],
)
def test_only_a_host_that_changed_and_passed_is_a_canary(host, run, verdict, outcome):
    controller = Controller(host, _rdma_run=run, _rdma_verdict=verdict)
    controller.run("rdma_settings", register="_rdma_variables")
    assert controller.run("rdma_roll", task="end_turn")["outcome"] == outcome


def test_before_the_first_change_it_says_what_happens_to_how_many_hosts():
    changes = {"converged": NOTHING, "broken": NOTHING, "conf": FILES, "bare": DISRUPTIVE, "new": DISRUPTIVE}
    assert announcement(changes, order(changes, ["1", "50%"]), failed=1).splitlines() == [
        "5 hosts: 2 with changes that can need a drain or a reboot, 1 with changes that harm no job,"
        " 1 with nothing to change, 1 that failed already.",
        "The rolling update starts with bare.",
    ]


def test_each_batch_says_how_far_the_roll_is(host, capsys):
    groups = {"all": [*"abcd", "node"], "roll_tried": [*"abc"], "roll_failed": ["b"]}
    controller = Controller(
        host, groups=groups, _rdma_roll={"hosts": groups["all"], "group": "roll"}, ansible_play_batch=["d", "node"]
    )
    controller.run("rdma_roll", task="begin_turn")
    assert "3 of 5 hosts done, of which 1 failed. Starting on the next 2." in capsys.readouterr().out
