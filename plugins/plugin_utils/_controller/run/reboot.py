"""What a host needs after the collection's changes: a fresh initramfs, and a reboot."""

from __future__ import annotations

from collections.abc import Collection

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.lookups import is_our_file
from ....module_utils._gpufabric.state import amdgpu
from ....module_utils._gpufabric.state.kernel import describe_next_boot, lost_at_next_boot, next_boot_lacks_initramfs
from ....module_utils._gpufabric.state.reboot import reboot_causes
from ..install import initramfs, sources
from ..install.target_kernel import to_build_for
from ..work.host import Host


def pending_reboots(host: Host, roles: Collection[str]) -> list[str]:
    """Return why the host should reboot for these roles' sake."""
    causes = reboot_causes(host.facts).items()
    return list(dict.fromkeys(cause for role, cause in causes if role in roles and _may_reboot_for(host, role)))


def remaining_causes(host: Host) -> list[str]:
    """Return why a reboot that a role asked for is still needed. A handler cannot see host_tuning's own parameters."""
    causes = reboot_causes(host.facts).items()
    tuning = ("host_tuning", "ibgda")
    return list(dict.fromkeys(cause for role, cause in causes if role in tuning or _may_reboot_for(host, role)))


def require_bootable(host: Host) -> None:
    lost = lost_at_next_boot(host.facts) or (["an initramfs"] if next_boot_lacks_initramfs(host.facts) else [])
    if lost and "next_kernel" not in host.settings.rdma_preflight_ignore:
        raise InputError(
            f"{describe_next_boot(host.facts)}, which lacks {listed(lost)}. So the host is not rebooted. Build for it"
            f" with rdma_kernel={host.facts['next_kernel']['release']}, or make the running kernel the default. If it"
            " already is, add next_kernel to rdma_preflight_ignore."
        )


def initramfs_command(host: Host) -> list[str] | None:
    """Return the command that rebuilds a stale initramfs, from which early boot would load the old modules."""
    has_options = any(
        is_our_file(host.facts, path) for path in (paths.IBGDA, paths.DRIVER_OPTIONS, paths.RDMA_NAMESPACE)
    )
    is_ours = has_options or any(_manages(host, role) for role in ("ofed", "nvidia_driver", "amd_driver"))
    facts = to_build_for(host).facts if is_ours else host.facts
    return initramfs.rebuild(facts) if is_ours and facts["boot"]["initramfs_stale"] else None


def _may_reboot_for(host: Host, role: str) -> bool:
    return _manages(host, role) and (role != "ofed" or host.settings.rdma_reboot_on_ofed)


def _manages(host: Host, role: str) -> bool:
    """Return whether this part of the host is the role's. What someone else changes is theirs to reboot for."""
    settings, files = host.settings, host.facts["files"]
    if role == "ofed":
        return paths.OFED_RECORD in files and sources.installs_doca(host)
    if role == "nvidia_driver":
        return paths.DRIVER_RECORD in files and sources.installs_driver(host)
    if role == "amd_driver":
        # The collection also rebuilds someone else's driver, and only a reboot finishes that.
        was_rebuilt = settings.amd_driver_source != "existing" and amdgpu.awaits_peer_memory(host.facts)
        return was_rebuilt or (paths.AMD_RECORD in files and sources.installs_amd_driver(host))
    if role in ("driver_options", "nic_firmware"):
        return True
    if role == "ibgda":
        return settings.rdma_ibgda
    return settings.host_tuning_iommu_passthrough
