"""The host's record of its last self-test, so that a failure stands until a later test passes."""

from __future__ import annotations

import hashlib
import json
from typing import TypedDict

from .. import paths
from ..documents import to_document
from ..facts import Facts
from ..lookups import text_of
from ..records import unless_damaged
from ..state import amdgpu
from .model import HOST, Attempt, Result, Target


class Record(TypedDict):
    stack: str  # what was tested, as `stack_of` gives it
    results: list[Result]


def stack_of(facts: Facts, targets: list[Target]) -> str:
    """Return a hash of what the result depends on. It has no device's name, as a snapshot may mask those."""
    rails = [[target["gid_index"], target["pkey_index"], target["gpu"], target["methods"]] for target in targets]
    software = [facts["kernel"]["running"], facts["ofed"]["version"], facts["driver"]["loaded_version"]]
    if amds_driver := amdgpu.version(facts):
        software.append(amds_driver)
    return hashlib.sha256(json.dumps([software, rails]).encode()).hexdigest()[:12]


def earlier_results(facts: Facts) -> list[Result]:
    record = unless_damaged(text_of(facts, paths.SELFTEST_RECORD), Record)
    return record["results"] if record else []


def record_text(stack: str, earlier: list[Result], targets: list[Target], results: list[Result]) -> str:
    return to_document({"stack": stack, "results": merged(earlier, targets, results)})


def merged(earlier: list[Result], targets: list[Target], results: list[Result]) -> list[Result]:
    """Return the new results, with each earlier failure that the new test could not try again."""
    by_rail = {result["rail"]: result for result in earlier}
    for target, result in zip(targets, results):
        tried = {each["method"] for each in result["attempts"] if each["failure"] is None or is_fault(each)}
        # Once one method reaches the GPU, a job does not need another that the host lacks.
        reaches_gpu = any(each["method"] != HOST and each["failure"] is None for each in result["attempts"])
        before = by_rail[result["rail"]]["attempts"] if result["rail"] in by_rail and not reaches_gpu else []
        standing = {
            each["method"]: each
            for each in before
            if is_fault(each) and each["method"] in set(target["methods"]) - tried
        }
        attempts = {**{each["method"]: each for each in result["attempts"]}, **standing}
        by_rail[result["rail"]] = {**result, "attempts": list(attempts.values())}
    return list(by_rail.values())


def is_fault(attempt: Attempt) -> bool:
    """Return whether an attempt shows a fault of the host.

    A library that the test cannot load is a fault too, as a job cannot load it either.
    """
    failure = attempt["failure"]
    return failure is not None and (not failure["is_lack"] or failure["call"].startswith("loading"))
