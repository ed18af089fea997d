"""What the filters share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.plan import FabricPlan, make_plan
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.findings import NoSafePlanError
from ..module_utils._gpufabric.settings.variables import normalise
from ._action import plain


@contextmanager
def as_filter_error() -> Iterator[None]:
    try:
        yield
    except (InputError, NoSafePlanError) as error:
        raise AnsibleFilterError(str(error)) from error


def facts_in(given: Any) -> Facts:
    """Find the facts, at any of the depths at which people pass them."""
    for key in ("ansible_facts", "rdma"):
        given = given[key] if isinstance(given, Mapping) and key in given else given
    if not isinstance(given, Mapping) or not {"devices", "pci", "files"} <= set(given):
        raise InputError("The input must be ansible_facts.rdma; run gpufabric.rdma.rdma_facts first.")
    facts: Facts = plain(given)
    return facts


def plan_for(given: object, variables: Data, *, keep_file: bool = False) -> FabricPlan:
    facts, settings = facts_in(given), normalise(plain(variables))
    if not keep_file:
        facts["files"].pop(settings.nccl_conf_path, None)
    return make_plan(facts, settings)


def plan_with_rails(given: object, variables: Data) -> FabricPlan:
    plan = plan_for(given, variables)
    if plan.conf is None:
        raise NoSafePlanError(*plan.blockers)
    if not plan.rails:
        raise InputError("The host has no rail to name: it has no RDMA port, or AWS EFA.")
    return plan
