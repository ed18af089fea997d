"""What a host owes for our changes: a fresh initramfs, and a reboot."""

from __future__ import annotations

from collections.abc import Iterable

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.state.reboot import reboot_causes
from ..work.host import Host


def owed_reboots(host: Host, roles: Iterable[str]) -> dict[str, str]:
    """By role, why the host should reboot for its sake."""
    wanted = {role for role in roles if _manages(host, role)}
    if not host.settings.rdma_reboot_on_ofed:
        wanted.discard("ofed")
    return {role: cause for role, cause in reboot_causes(host.facts).items() if role in wanted}


def initramfs_command(host: Host) -> list[str] | None:
    """The command that rebuilds a stale initramfs, from which early boot would load the old modules."""
    image = host.facts["kernel"]["initramfs"]
    is_ours = _manages(host, "ofed") or _manages(host, "nvidia_driver")
    if not (image and is_ours and host.facts["boot"]["initramfs_stale"]):
        return None
    if image.endswith(".img"):
        return ["dracut", "--force", image, host.kernel]
    return ["update-initramfs", "-u", "-k", host.kernel]


def _manages(host: Host, role: str) -> bool:
    """Whether this part of the host is the role's. What someone else changes is theirs to reboot for."""
    settings, files = host.settings, host.facts["files"]
    if role == "ofed":
        return paths.OFED_RECORD in files and settings.ofed_source != "existing"
    if role == "nvidia_driver":
        return paths.DRIVER_RECORD in files and settings.nvidia_driver_source != "existing"
    return settings.host_tuning_iommu_passthrough
