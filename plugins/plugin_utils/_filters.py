"""What the filters share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.plan import Plan, make_plan
from ..module_utils._gpufabric.findings import NoSafePlanError
from ..module_utils._gpufabric.settings.variables import normalise
from ._action import plain


@contextmanager
def as_filter_error() -> Iterator[None]:
    try:
        yield
    except (InputError, NoSafePlanError) as error:
        raise AnsibleFilterError(str(error)) from error


def plan_for(facts: Any, variables: Data, *, keep_file: bool = False) -> Plan:
    """Takes the facts at any of the depths at which people find them."""
    for key in ("ansible_facts", "rdma"):
        facts = facts[key] if isinstance(facts, Mapping) and key in facts else facts
    if not isinstance(facts, Mapping) or not {"devices", "pci", "files"} <= set(facts):
        raise InputError("The input must be ansible_facts.rdma; run gpufabric.rdma.rdma_facts first.")
    settings, facts = normalise(plain(variables)), plain(facts)
    if not keep_file:
        facts["files"].pop(settings.nccl_conf_path, None)
    return make_plan(facts, settings)
