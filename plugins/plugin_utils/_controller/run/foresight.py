"""Errors that an install would not cure and a variable would, named before the install spends its reboot."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._gpufabric.checks import acs
from ....module_utils._gpufabric.checks.isolation import check_isolation
from ....module_utils._gpufabric.checks.links import check_links
from ....module_utils._gpufabric.checks.memlock import check_memlock
from ....module_utils._gpufabric.checks.waivers import apply_waivers
from ....module_utils._gpufabric.fabric.plan import FabricPlan, make_plan
from ....module_utils._gpufabric.findings import Finding
from ..work.host import Host


def foreseen_failures(host: Host) -> list[str]:
    settings = host.settings
    if settings.rdma_image or host.facts["os"]["contained"]:
        return []
    plan = make_plan(host.facts, settings)
    found = apply_waivers(_incurable(host, plan), settings.verify_ignore, settings.verify_waivers, plan.ports)
    return [
        f"The host would end FAILED with {item.id}. {item.message} {item.remedy} To install all the same, add"
        f" {item.id} to verify_ignore."
        for item in found
        if item.severity == "error"
    ]


def _incurable(host: Host, plan: FabricPlan) -> Iterator[Finding]:
    facts, settings = host.facts, host.settings
    keeps_acs = settings.host_tuning_acs == "auto" and acs.reason_to_keep_acs(facts, plan)
    stays = {
        "acs_enabled": settings.host_tuning_acs is False or keeps_acs,
        "iommu_translating": not settings.host_tuning_iommu_passthrough,
        "memlock_limited": not settings.host_tuning_memlock,
        "rate_unusual": not settings.rdma_bringup,
    }
    found = (*check_isolation(facts, plan), *check_memlock(facts), *check_links(plan))
    return (item for item in found if stays.get(item.id))
