"""Every cause that would stop a later step, found before the first one changes anything."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.settings.variables import Settings
from ..install import secure_boot
from ..install.record import PARTS
from ..install.rehearsal import rehearse
from ..work.host import Host
from ..work.items import Item, name_of
from . import chain
from .foresight import foreseen_failures

_OTHER_TAGS = ("preflight", "verify", "always")
_NO_MODPROBE = (
    "Loading a kernel module needs the collection community.general, which is not installed."
    " Run `ansible-galaxy collection install community.general`."
)


def steps_to_run(settings: Settings, tags: Collection[str], skip_tags: Collection[str]) -> list[str]:
    """Return the steps that the tags leave in."""
    return [
        name
        for name, planner in chain.CHAIN.items()
        if (planner.in_image or not settings.rdma_image) and is_selected(planner.role, tags, skip_tags)
    ]


def is_selected(tag: str, tags: Collection[str], skip_tags: Collection[str]) -> bool:
    """Return whether the tasks with that tag run. An unknown tag may be one that the caller has given to them all."""
    known = {planner.role for planner in chain.CHAIN.values()}.union(_OTHER_TAGS)
    return tag not in skip_tags and (tag in tags or not (tags and known.issuperset(tags)))


def require_image_builder(host: Host, hosts_in_play: int) -> None:
    """Refuse a host that is unlikely to be an image's builder.

    The image playbook takes every host of its inventory, so a wrong one would reach login and storage nodes.
    """
    builder = host.facts.get("image_builder")
    is_likely = builder == "container" or (builder == "vm" and hosts_in_play == 1)
    if not is_likely and "image_target" not in host.settings.rdma_preflight_ignore:
        what = f"one of {hosts_in_play} hosts in the inventory" if builder == "vm" else "a physical machine"
        raise InputError(
            f"This is {what}, and an image is usually built in a chroot, a container or a single VM. Check the"
            " inventory. If it is right, add image_target to rdma_preflight_ignore."
        )


def preflight(
    host: Host,
    tags: Collection[str] = (),
    skip_tags: Collection[str] = (),
    has_modprobe: bool = True,
    may_make_key: bool = False,
    rehearses: bool = True,
) -> list[Item]:
    """Raise InputError with every cause that would stop the run.

    Only the roles that the run's tags leave in are judged. Returns the work that makes a missing signing key.
    """
    settings = host.settings
    if settings.rdma_image and paths.RAIL_RECORD in host.facts["files"]:
        raise InputError(
            f"This is a provisioned host, not an image. Check the inventory. To make an image of it all the same,"
            f" delete {paths.RAIL_RECORD} and {settings.nccl_conf_path}, which describe its own hardware."
        )
    names = steps_to_run(settings, tags, skip_tags) or steps_to_run(settings, (), skip_tags)
    errors = []
    steps = chain.plan_steps(host, names, preflight=True).values()
    for step in steps:
        errors += step.errors + missing_collections(step.items, has_modprobe)
    stack_work = [part.work for part in PARTS]
    if "host_tuning" in names and any(name_of(item) in stack_work for step in steps for item in step.items):
        errors += foreseen_failures(host)
    if may_make_key and (key := secure_boot.key_to_make(host.facts, errors)):
        return [key]
    stop_on(errors + (rehearse(host, steps) if rehearses else []))
    return []


def missing_collections(items: Iterable[Item], has_modprobe: bool) -> list[str]:
    if not has_modprobe and any(name_of(item) == "load_module" for item in items):
        return [_NO_MODPROBE]
    return []


def stop_on(errors: list[str]) -> None:
    if errors:
        raise InputError("\n".join(dict.fromkeys(errors)))
