"""EPEL, as a source of dkms and of nothing else. EL itself has no dkms."""

from __future__ import annotations

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.lookups import is_our_file
from ..work.host import Offered
from ..work.step import Step
from . import repository
from .platform import platform_of


def plan(step: Step, needs_dkms: bool, host_offers: Offered | None) -> bool:
    """Add EPEL if dkms must come from there, and return whether it does.

    The source stays, so that dkms gets updates.
    """
    host, facts = step.host, step.host.facts
    if not host.settings.rdma_epel:
        repository.remove_source(step, "epel")
        return False
    if needs_dkms and host_offers is None:
        step.notes.append("If no source of the host has dkms, site adds EPEL for it.")
    is_needed = needs_dkms and host_offers is not None and not host_offers["versions"].get("dkms")
    if not is_needed and not is_our_file(facts, paths.DNF_SOURCE.format("epel")):
        return False
    source = repository.epel(platform_of(facts), facts["os"]["architecture"], host.settings)
    with step.collecting_errors():
        # Its index is large, so only the key is fetched.
        if source.key_path not in facts["files"] and (offered := repository.ask(host, source, [])):
            repository.add_key(step, source, offered)
    repository.add_source(step, source)
    return True
