"""What a job's NCCL makes of nccl.conf and the environment together."""

from __future__ import annotations

import stat
from collections.abc import Iterator

from ..common import listed
from ..fabric import nccl_model
from ..fabric.job import JobSettings
from ..fabric.judge import REWRITE
from ..fabric.nccl_conf import unreadable_lines
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..findings import Finding, finding
from ..paths import CONF_KEY
from ..settings.nccl_keys import FABRIC_KEYS, GDR_LEVEL

_PORT_KEYS = (*FABRIC_KEYS, "NCCL_IB_ROCE_VERSION_NUM", "NCCL_IB_DISABLE", "NCCL_NET")


def check_conf(plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    settings, path = plan.settings, plan.settings.nccl_conf_path
    text = plan.existing.text if plan.existing else None
    yield from _check_ports(plan, job)
    if plan.conf is None and plan.existing and plan.existing.is_profile:
        message = "It is still the image's profile, as no plan for this host's hardware is safe."
        yield finding("nccl_conf_drift", path, message, "Correct the other findings, then run `gpufabric apply`.")
    wanted = {GDR_LEVEL: settings.nccl_net_gdr_level, **settings.nccl_settings}
    if settings.roce_qos and plan.gids.targets:
        wanted["NCCL_IB_TC"] = str(settings.roce_tos)
    in_file, in_effect = nccl_model.parse_conf(text or ""), job.environment
    differing = [
        f"{key}={value}"
        for key, value in wanted.items()
        if value and value not in (in_file.get(key), in_effect.get(key))
    ]
    if differing:
        yield finding("nccl_conf_drift", path, f"NCCL does not get {listed(differing)} from the file.", REWRITE)
    for number, key, fault in unreadable_lines(text or ""):
        message = f"{key} may not have the effect that its author meant: {fault}."
        yield finding(
            "nccl_line_ignored", f"{path}:{number}", message, "Write it once, as KEY=value alone on its line."
        )


def _check_ports(plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    """Report each fault in the choice of ports and GIDs, with the file that causes it."""
    path = plan.settings.nccl_conf_path
    overrides = {key: source for key, source in job.sources.items() if source != path and key in _PORT_KEYS}
    of_file = plan.judge(plan.existing.text if plan.existing else None)
    if not overrides:
        yield from of_file
        return
    for fault in plan.judge(job.text):
        if fault in of_file:
            yield fault
        else:
            files = listed(dict.fromkeys(overrides.values()))
            message = fault.message.replace(f"With {path},", f"With {listed(overrides)} from the environment,")
            yield finding("nccl_misconfigured", files, message, f"Remove {listed(overrides)} from {files}.")


def check_environment(facts: Facts, plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    in_file = nccl_model.parse_conf(plan.conf or (plan.existing.text if plan.existing else ""))
    ports_are_right = bool(plan.rails) and not plan.judge(job.text)
    for variable in facts["nccl_environment"]:
        key, value = variable["key"], variable["value"]
        if key in FABRIC_KEYS and ports_are_right and job.environment.get(key) == value:
            continue
        if (key in in_file or key in FABRIC_KEYS or key == CONF_KEY) and in_file.get(key) != value:
            message = f"It sets {key}={value}, and the environment wins over {plan.settings.nccl_conf_path}."
            yield finding("nccl_env_override", variable["path"], message, f"Remove {key} from {variable['path']}.")


def check_mode(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    path = plan.settings.nccl_conf_path
    mode = facts["files"][path]["mode"] if plan.existing else None
    if mode and not int(mode, 8) & (stat.S_IRGRP | stat.S_IROTH):
        message = f"Its mode is {mode}, so NCCL silently ignores it in every other user's job."
        yield finding("nccl_misconfigured", path, message, f"Run `chmod 644 {path}`.")
