"""The kernel that modules are built for. For a first install it is the one that the next boot takes."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._gpufabric.common import natural_order
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.state.kernel import other_next_kernel
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..work.host import Host
from . import sources


def to_build_for(host: Host) -> Host:
    """Return the host as the planners that build modules should see it."""
    return replace(host, facts=under_next_kernel(host.facts)) if _builds_for_next_kernel(host) else host


def under_next_kernel(facts: Facts) -> Facts:
    build = facts["next_kernel"]["build"]
    return {
        **facts,
        "kernel": build["kernel"],
        "kernel_compiler": build.get("compiler"),
        "boot": {**facts["boot"], "initramfs_stale": build["initramfs_stale"]},
        "modules": {"loaded": facts["modules"]["loaded"], "installed": build["modules"]},
        "peer_memory": build["peer_memory"],
        "dkms": build["dkms"],
    }


def _builds_for_next_kernel(host: Host) -> bool:
    facts, settings = host.facts, host.settings
    release = other_next_kernel(facts)
    if release is None or settings.rdma_kernel or "next_kernel" in settings.rdma_preflight_ignore:
        return False
    following = facts["next_kernel"]
    if following["guessed"] or "build" not in following or natural_order(release) < natural_order(host.kernel):
        return False
    installed, stale = facts["modules"]["installed"], stale_modules(facts)
    is_unfinished = False
    for role, module, is_managed in (
        ("ofed", "mlx_compat", sources.installs_doca(host)),
        ("nvidia_driver", "nvidia", sources.installs_driver(host)),
        ("amd_driver", "amdgpu", sources.installs_amd_driver(host)),
    ):
        if is_managed:
            is_unfinished |= module not in installed or role in stale
        elif module in installed and module not in following["modules"]:
            return False  # the reboot would cost the host someone else's modules
    return is_unfinished
