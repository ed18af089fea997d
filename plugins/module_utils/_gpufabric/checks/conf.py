"""The nccl.conf that is on the host, and what would override it."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric import nccl_model
from ..fabric.judge import REWRITE
from ..fabric.nccl_conf import unreadable_lines
from ..fabric.plan import Plan
from ..facts import Facts
from ..findings import Finding, finding
from ..settings.nccl_keys import FABRIC_KEYS, GDR_LEVEL


def check_conf(plan: Plan) -> Iterator[Finding]:
    settings, path = plan.settings, plan.settings.nccl_conf_path
    text = plan.existing.text if plan.existing else None
    yield from plan.judge(text)
    if plan.conf is None and plan.existing and plan.existing.is_profile:
        message = "It is still the image's profile, as no plan for this host's hardware is safe."
        yield finding("nccl_conf_drift", path, message, "Correct the other findings, then run `gpufabric apply`.")
    wanted = {GDR_LEVEL: settings.nccl_net_gdr_level, **settings.nccl_settings}
    if settings.roce_qos and plan.gids.targets:
        wanted["NCCL_IB_TC"] = str(settings.roce_tos)
    environment = nccl_model.parse_conf(text or "")
    differing = [f"{key}={value}" for key, value in wanted.items() if value and environment.get(key) != value]
    if differing:
        yield finding("nccl_conf_drift", path, f"NCCL does not get {listed(differing)} from the file.", REWRITE)
    for number, key, fault in unreadable_lines(text or ""):
        message = f"{key} may not have the effect that its author meant: {fault}."
        yield finding(
            "nccl_line_ignored", f"{path}:{number}", message, "Write it once, as KEY=value alone on its line."
        )


def check_environment(facts: Facts, plan: Plan) -> Iterator[Finding]:
    in_file = nccl_model.parse_conf(plan.conf or (plan.existing.text if plan.existing else ""))
    for variable in facts["nccl_environment"]:
        key, value = variable["key"], variable["value"]
        if (key in in_file or key in FABRIC_KEYS or key == "NCCL_CONF_FILE") and in_file.get(key) != value:
            message = f"It sets {key}={value}, and the environment wins over {plan.settings.nccl_conf_path}."
            yield finding("nccl_env_override", variable["path"], message, f"Remove {key} from {variable['path']}.")
