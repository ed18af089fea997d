"""Whether the ranks of a job can find each other."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric import nccl_model
from ..fabric.bootstrap import KEY, addressed_interfaces, first_of, reachable_interfaces, unreachable_default
from ..fabric.job import JobSettings
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..findings import SITE, Finding, error_if, finding

_LOOPBACK = "lo"  # the probe leaves it out


def check_bootstrap(facts: Facts, plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    netdevs, value = facts["netdevs"], job.environment.get(KEY, "")
    if not netdevs or not plan.rails:
        return
    # NCCL ignores a value of one character.
    if len(value) < 2:
        if wrong := unreachable_default(facts, plan.rails):
            message = f"Without {KEY}, NCCL starts on {wrong[0]}, which no other host can reach."
            remedy = (
                f"Run {SITE}, which writes {KEY}=={wrong[1]}. To use another interface, set that key in nccl_settings."
            )
            yield finding("nccl_interface_unreachable", wrong[0], message, remedy)
        return
    addressed, reachable = addressed_interfaces(facts), reachable_interfaces(facts, plan.rails)
    source = job.sources[KEY]
    remedy = f"Name one of {listed(reachable)} in {source}, or unset it."
    matches = list(filter(nccl_model.parse_hca(value).takes_interface, [_LOOPBACK, *addressed]))
    if not matches:
        message = f"{KEY}={value} matches no interface that has an address, so no job can start."
        yield finding("nccl_misconfigured", source, message, remedy)
        return
    chosen = _LOOPBACK if _LOOPBACK in matches else first_of(matches, netdevs)
    if chosen and chosen not in reachable and plan.settings.nccl_settings.get(KEY) != value:
        message = f"With {KEY}={value}, NCCL starts on {chosen}, which no other host can reach."
        is_certain = chosen == _LOOPBACK or not set(matches) & set(reachable)
        yield finding("nccl_misconfigured", source, message, remedy, error_if(is_certain))
