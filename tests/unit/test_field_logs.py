"""Logs and tables in the forms that people report. `expected.json` says what each result must hold."""

import importlib
import json
import re

import pytest

from lab.shell import CHECKOUT
from plugins.filter.diagnose_nccl_log import diagnose_nccl_log

FOLDER = CHECKOUT / "tests/samples/field"
CASES = json.loads((FOLDER / "expected.json").read_text())


def holds(result, expected):
    """A mapping is a subset, each mapping of a list matches some element, and `$re` is a search."""
    if isinstance(expected, dict) and "$re" in expected:
        return bool(re.search(expected["$re"], result))
    if isinstance(expected, dict):
        return all(key in result and holds(result[key], value) for key, value in expected.items())
    if isinstance(expected, list) and expected and isinstance(expected[0], dict):
        return all(any(holds(item, wanted) for item in result) for wanted in expected)
    return result == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_gives_its_result(case):
    read = getattr(importlib.import_module(f"plugins.filter.{case['filter']}"), case["filter"])
    result = read((FOLDER / case["file"]).read_text())
    assert holds(result[0] if isinstance(result, list) else result, case["expect"]), result


def test_a_refused_queue_pair_is_not_blamed_on_the_gid():
    log = "gpu01:1:2 [0] misc/ibvwrap.cc:302 NCCL WARN Call to ibv_modify_qp failed with error Invalid argument"
    (found,) = diagnose_nccl_log(log)["findings"]
    assert "The log does not show which" in found["message"]
    assert "GID" not in found["message"]
