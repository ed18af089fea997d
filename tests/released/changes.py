"""What differs from release 0.1.1 on purpose. The changelog gives each."""

import fnmatch
import json

from plugins.module_utils._gpufabric import paths

# These only gain lines.
EXTENDED_FILES = {paths.APT_PREFERENCES.format("doca"), paths.DNF_SOURCE.format("doca"), paths.UNIT.format("roce")}
# It has another text, and is no longer written for a driver that is not ours.
DKMS_OVERRIDE = paths.DKMS_OVERRIDE.format("nvidia")
NEW_FILES = {paths.HARDWARE_RECORD}
CHANGED_FILES = {*EXTENDED_FILES, DKMS_OVERRIDE, *NEW_FILES}
# The jobs get more variables and capabilities, and the link between MLAG peers gets QoS.
_CHANGED_OUTPUT = ("*/kubernetes/jobs/*", "onyx/switches/leafm?.cfg")
_NO_WORK = {"work": [], "errors": [], "notes": []}
_NEW_NOTE = "If no source of the host has dkms, site adds EPEL for it."


def without_changes(plan_text):
    """What a plan.json of that release and one of today must have in common."""
    plan = json.loads(plan_text)
    plan.pop("kernel", None)
    plan.pop("version", None)
    for name in ("rdma_kernel", "cabling_on_request"):
        assert plan["steps"].pop(name, _NO_WORK) == _NO_WORK
    for step in plan["steps"].values():
        step["notes"] = [note for note in step["notes"] if note != _NEW_NOTE]
        step["work"] = [batch for batch in step["work"] if _written(batch) != [DKMS_OVERRIDE]]
        for batch in step["work"]:
            if "write" in batch:
                batch["write"] = [file for file in batch["write"] if file["path"] not in NEW_FILES]
            for file in batch.get("write", []) + batch.get("secrets", []):
                if file["path"] in EXTENDED_FILES:
                    del file["content"]
    return plan


def without_additions(report_text):
    """A report.json of today, less the keys that are new."""
    report = json.loads(report_text)
    summary = report["summary"]
    del report["unchecked"], report["version"], report["time"], report["run"], report["previous"]
    del summary["node"], summary["gpus_settled"], summary["rails_settled"], summary["partition_settled"]
    for rail in summary["rails"]:
        del rail["subnet"], rail["partition"], rail["proven"], rail["neighbour"], rail["declared_switch"]
        del rail["hardware_address"], rail["slot"], rail["serial"]
    for item in report["findings"]:
        item.pop("ports", None)
    return report


def without_changed_output(hashes):
    """Of the switch configurations and manifests, every name, and the hashes that must stay."""
    return {
        path: None if any(fnmatch.fnmatch(path, pattern) for pattern in _CHANGED_OUTPUT) else digest
        for path, digest in hashes.items()
    }


def _written(batch):
    return [file["path"] for file in batch.get("write", [])]
