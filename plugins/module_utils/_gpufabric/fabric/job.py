"""NCCL's settings as a job gets them: the environment first, then the file of NCCL_CONF_FILE, then nccl.conf."""

from __future__ import annotations

from dataclasses import dataclass

from ..facts import Facts
from ..lookups import text_of
from ..paths import CONF_KEY
from . import nccl_model
from .plan import FabricPlan


@dataclass(frozen=True)
class JobSettings:
    text: str | None  # as one nccl.conf. None where there is neither a file nor a variable
    sources: dict[str, str]  # by key, the path that sets it

    @property
    def environment(self) -> nccl_model.Environment:
        return nccl_model.parse_conf(self.text or "")


def job_settings(facts: Facts, plan: FabricPlan) -> JobSettings:
    in_file = plan.existing.text if plan.existing else None
    last = {variable["key"]: variable for variable in facts["nccl_environment"]}
    # What a shell would expand cannot be known from here.
    known = [variable for variable in last.values() if not set("$`") & set(variable["value"])]
    named = next((variable["value"] for variable in known if variable["key"] == CONF_KEY), "")
    in_named = "" if named == plan.settings.nccl_conf_path else text_of(facts, named)
    sources = dict.fromkeys(nccl_model.parse_conf(in_file or ""), plan.settings.nccl_conf_path)
    sources.update(dict.fromkeys(nccl_model.parse_conf(in_named), named))
    sources.update({variable["key"]: variable["path"] for variable in known})
    lines = "".join(f"{variable['key']}={variable['value']}\n" for variable in known)
    return JobSettings(f"{lines}{in_named}\n{in_file or ''}" if known else in_file, sources)
