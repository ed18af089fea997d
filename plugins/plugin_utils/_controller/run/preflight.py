"""Every cause that would stop a later step, found before the first one changes anything."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError
from ..install import secure_boot
from ..install.rehearsal import rehearse
from ..work.host import Host
from ..work.items import Item, name_of
from . import chain

_NO_MODPROBE = (
    "Loading a kernel module needs the collection community.general, which is not installed."
    " Run `ansible-galaxy collection install community.general`."
)


def preflight(
    host: Host,
    tags: Collection[str] = (),
    skip_tags: Collection[str] = (),
    has_modprobe: bool = True,
    may_make_key: bool = False,
) -> list[Item]:
    """Only the roles that the run's tags leave in are judged. Returns the work that makes a missing signing key."""
    settings = host.settings
    if settings.rdma_image and paths.RAIL_RECORD in host.facts["files"]:
        raise InputError(
            f"This is a provisioned host, not an image. Check the inventory. To make an image of it all the same,"
            f" delete {paths.RAIL_RECORD} and {settings.nccl_conf_path}, which describe its own hardware."
        )
    roles = {planner.role for planner in chain.CHAIN.values() if planner.in_image or not settings.rdma_image}
    if "all" not in tags and roles.intersection(tags):
        roles.intersection_update(tags)
    roles.difference_update(skip_tags)
    names = [name for name, planner in chain.CHAIN.items() if planner.role in roles]
    errors = []
    steps = chain.plan_steps(host, names, preflight=True).values()
    for step in steps:
        errors += step.errors + missing_collections(step.items, has_modprobe)
    if may_make_key and (key := secure_boot.key_to_make(host.facts, errors)):
        return [key]
    stop_on(errors + rehearse(host, steps))
    return []


def missing_collections(items: Iterable[Item], has_modprobe: bool) -> list[str]:
    if not has_modprobe and any(name_of(item) == "load_module" for item in items):
        return [_NO_MODPROBE]
    return []


def stop_on(errors: list[str]) -> None:
    if errors:
        raise InputError("\n".join(dict.fromkeys(errors)))
