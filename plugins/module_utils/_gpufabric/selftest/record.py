"""The host's record of its last self-test, so that a failure stands until a later test passes."""

from __future__ import annotations

import hashlib
import json
from typing import NamedTuple

from .. import paths
from ..common import InputError
from ..documents import from_document, to_document
from ..facts import Facts
from ..lookups import text_of
from .model import HOST, Attempt, Result, Target


class Record(NamedTuple):
    stack: str  # what was tested, as `stack_of` gives it
    results: list[Result]


def stack_of(facts: Facts, targets: list[Target]) -> str:
    """Return a hash of what the result depends on. It has no device's name, as a snapshot may mask those."""
    rails = [[target["gid_index"], target["pkey_index"], target["gpu"], target["methods"]] for target in targets]
    software = [facts["kernel"]["running"], facts["ofed"]["version"], facts["driver"]["loaded_version"]]
    return hashlib.sha256(json.dumps([software, rails]).encode()).hexdigest()[:12]


def read_record(facts: Facts) -> Record | None:
    """Raises InputError if the record is damaged."""
    if paths.SELFTEST_RECORD not in facts["files"]:
        return None
    stored = from_document(text_of(facts, paths.SELFTEST_RECORD), paths.SELFTEST_RECORD)
    try:
        results: list[Result] = [
            {"rail": str(row["rail"]), "gpu": row["gpu"], "attempts": list(map(_attempt, row["attempts"]))}
            for row in stored["results"]
        ]
        return Record(str(stored["stack"]), results)
    except (KeyError, TypeError) as error:
        raise InputError(f"{paths.SELFTEST_RECORD} is damaged.") from error


def earlier_results(facts: Facts) -> list[Result]:
    try:
        record = read_record(facts)
    except InputError:
        return []
    return record.results if record else []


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
    """A library that the test cannot load is a fault too, as a job cannot load it either."""
    failure = attempt["failure"]
    return failure is not None and (not failure["is_lack"] or failure["call"].startswith("loading"))


def _attempt(stored: Attempt) -> Attempt:
    failure = stored["failure"]
    if failure is None:
        return {"method": str(stored["method"]), "failure": None}
    call, error, is_lack = str(failure["call"]), str(failure["error"]), bool(failure["is_lack"])
    return {"method": str(stored["method"]), "failure": {"call": call, "error": error, "is_lack": is_lack}}
