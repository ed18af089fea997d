"""The files of a masked snapshot. One that no plan reads is left out."""

from __future__ import annotations

import fnmatch
import hashlib
import re

from .. import managed_files, paths
from ..common import Data, InputError
from ..documents import from_document, to_document
from ..fabric.plan import make_plan
from ..facts import Facts, File
from ..jobs.files import job_files
from ..lookups import exact_text, text_of
from ..settings.variables import Settings
from .masked_text import MaskedText

_SERVICES = ("nvidia-persistenced", "nvidia-fabricmanager", "nvidia-imex")
_DKMS_TREES = ("nvidia", "nvidia-open", "nvidia-current", "amdgpu")
# The files of these roles hold no names or addresses of the fabric, which a guess could confirm by the hash.
_PLAIN_ROLES = (
    "ofed",
    "nvidia_driver",
    "amd_driver",
    "host_tuning",
    "rdma_kernel",
    "peermem",
    "host_command",
    "roce",
    "cabling",
    "rdma",
)
# Only their hashes tell whether site would write them.
_HASHED = {
    *(
        row.path
        for row in managed_files.FILES
        if row.role in _PLAIN_ROLES
        and row.group != managed_files.RECORDS
        and not (row.is_secret and "/apt/" in row.path)
    ),
    *(managed_files.DRIVER_AFTER_OFED.named(tree).path for tree in _DKMS_TREES),
    *(managed_files.NEEDS_HARDWARE.named(service).path for service in _SERVICES),
} - {paths.SETTINGS, paths.NETWORK_SETTINGS, paths.DNF_LOCKS}
# They hold PCI addresses, counts, versions and the names of our packages, and some the names of devices.
_RECORDS = (
    *(paths.RAIL_RECORD, paths.HARDWARE_RECORD, paths.COUNTER_RECORD, paths.SELFTEST_RECORD, paths.RAIL_NUMBERS),
    *(paths.OFED_RECORD, paths.DRIVER_RECORD, paths.AMD_RECORD, *paths.EARLIER_VERSIONS, paths.SRIOV_RECORD),
)
_OUR_LOCKS = re.compile(rf"^# {re.escape(paths.MARKER)}: .*?^# End of [^\n]*\n", re.MULTILINE | re.DOTALL)


def masked_files(facts: Facts, settings: Settings, masked: MaskedText) -> dict[str, File]:
    files: dict[str, File] = {}
    own_confs = [variable["value"] for variable in facts["nccl_environment"] if variable["key"] == paths.CONF_KEY]
    for path, file in facts["files"].items():
        entry: File = {"sha256": None, "mode": file["mode"], "ours": file["ours"]}
        if path in _HASHED:
            files[path] = {**entry, "sha256": file["sha256"]}
        elif path == paths.SETTINGS:
            files[path] = entry
        elif path in _RECORDS:
            files[path] = _with_text(entry, _record(path, text_of(facts, path), masked))
        elif path == paths.DNF_LOCKS:
            files[path] = _with_text(entry, "".join(_OUR_LOCKS.findall(text_of(facts, path))))
        elif path in (settings.nccl_conf_path, *own_confs, *paths.FOR_JOBS):
            files[masked.path(path)] = _with_text(entry, masked.file(text_of(facts, path)))
            if exact_text(facts, path) is None:
                # It stays a file that could not be written back whole.
                files[masked.path(path)].update({"sha256": "0"} if file.get("text") else {"text": None})
        elif _may_be_named_by_a_key(path, file):
            files[masked.path(path)] = _with_text(entry, "#\n")
    return files


def keep_current(facts: Facts, settings: Settings, masked_facts: Facts, masked_settings: Settings) -> None:
    """Keep up-to-date files up to date in the masked facts.

    A file that is as the host's plan would write it becomes what the masked plan would write.
    """
    wanted = job_files(facts, make_plan(facts, settings)).write
    masked_wanted = job_files(masked_facts, make_plan(masked_facts, masked_settings)).write
    # The two plans write their files in the same order, under paths that may differ.
    for (path, text), (masked_path, masked_text) in zip(wanted.items(), masked_wanted.items()):
        if text_of(facts, path) == text:
            file = facts["files"][path]
            entry: File = {"sha256": None, "mode": file["mode"], "ours": file["ours"]}
            masked_facts["files"][masked_path] = _with_text(entry, masked_text)


def _may_be_named_by_a_key(path: str, file: File) -> bool:
    return file.get("text") is not None and not any(
        fnmatch.fnmatch(path, pattern) for pattern in managed_files.PATTERNS
    )


def _with_text(file: File, text: str) -> File:
    return {**file, "text": text, "sha256": hashlib.sha256(text.encode()).hexdigest()}


def _record(path: str, text: str, masked: MaskedText) -> str:
    """Mask a record. An unparsable one stays unparsable."""
    try:
        stored: Data = from_document(text, path)
        if path == paths.RAIL_RECORD:
            for rail in stored["rails"]:
                rail.update(location=masked.device(rail["location"]), device=masked.device(rail["device"]))
        if path == paths.RAIL_NUMBERS:
            for rail in stored["rails"]:
                rail.update({key: masked.device(rail[key]) for key in ("location", "device", "interface") if rail[key]})
        if path == paths.SELFTEST_RECORD:
            for result in stored["results"]:
                result["rail"] = masked.device(result["rail"])
        if path == paths.COUNTER_RECORD:
            stored["boot"] = None
            for reading in stored["readings"]:
                reading["counts"] = {masked.device(subject): counts for subject, counts in reading["counts"].items()}
    except (InputError, KeyError, TypeError, AttributeError):
        return ""
    return to_document(stored)
