"""What must hold before kernel modules are installed."""

from __future__ import annotations

from ....module_utils._gpufabric.common import listed
from ..work.step import Step

# Round figures with room to spare, for the download, the unpacked packages and a DKMS build.
_NEEDED_MIB = {"/usr": 3072, "/var": 3072, "/boot": 128}


def before_building(step: Step) -> None:
    facts, waived = step.host.facts, step.host.settings.rdma_preflight_ignore
    kernel = facts["kernel"]
    if kernel["target"] not in kernel["installed"]:
        step.errors.append(
            f"The modules of kernel {kernel['target'] or '(none)'} are not installed; the host has"
            f" {listed(kernel['installed']) or 'no kernel'}. Boot an installed kernel, or name one in rdma_kernel."
        )
    short = [
        f"{directory} has {free} MiB free and needs {_NEEDED_MIB[directory]}"
        for directory, free in facts["free_mib"].items()
        if free < _NEEDED_MIB[directory]
    ]
    if short and "disk" not in waived:
        step.errors.append(f"Too little disk: {listed(short)}. Free some, or add disk to rdma_preflight_ignore.")
    boot = facts["boot"]
    if (
        boot["secure_boot"]
        and not boot["dkms_key_enrolled"]
        and not facts["os"]["contained"]
        and "secure_boot" not in waived
    ):
        step.errors.append(
            "Secure Boot is on and DKMS has no enrolled key, so the kernel would refuse the new modules. Enrol one with"
            " `mokutil --import` at the console, turn Secure Boot off, or add secure_boot to rdma_preflight_ignore."
        )


def before_replacing_rdma(step: Step) -> None:
    facts = step.host.facts
    dependents = [
        *(f"the module {name}" for name in facts["ofed_dependents"]["modules"]),
        *(f"the mount {path}" for path in facts["ofed_dependents"]["mounts"]),
        *(f"opensm (pid {process['pid']})" for process in facts["processes"] if process["name"] == "opensm"),
    ]
    if dependents and "ofed_dependents" not in step.host.settings.rdma_preflight_ignore:
        step.errors.append(
            f"A new OFED would break what uses the present RDMA stack: {listed(dependents)}. Plan to rebuild or move"
            " these, then add ofed_dependents to rdma_preflight_ignore."
        )
