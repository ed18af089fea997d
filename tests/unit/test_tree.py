"""Reading a table of numbered files, as sysfs shows GIDs and partition keys."""

import os

import pytest

from plugins.module_utils._gpufabric.probe.tree import Tree


@pytest.fixture
def table(tmp_path):
    directory = tmp_path / "host/gids"
    directory.mkdir(parents=True)
    return directory


def test_slots_come_in_the_order_of_their_numbers(table):
    for name in ("10", "2", "0", "notes"):
        (table / name).write_text(f"slot {name}\n")
    assert list(Tree(str(table.parent)).slots("/gids").items()) == [(0, "slot 0"), (2, "slot 2"), (10, "slot 10")]


def test_a_slot_that_cannot_be_read_keeps_its_place_and_leaves_nothing_open(table):
    (table / "0").mkdir()
    (table / "1").write_text("in use\n")
    descriptors = os.listdir("/proc/self/fd")
    assert Tree(str(table.parent)).slots("/gids") == {0: None, 1: "in use"}
    assert os.listdir("/proc/self/fd") == descriptors


def test_a_link_does_not_lead_out_of_a_copy(table, tmp_path):
    (tmp_path / "outside").write_text("the controller's own\n")
    (table / "0").symlink_to(tmp_path / "outside")
    assert Tree(str(table.parent)).slots("/gids") == {0: None}


def test_a_table_that_is_missing_or_hidden_has_no_slots(table):
    (table / "0").write_text("in use\n")
    assert Tree(str(table.parent)).slots("/pkeys") == {}
    assert Tree(str(table.parent), hidden=("/gids/",)).slots("/gids") == {}
