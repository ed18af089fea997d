"""How the kernel that boots next differs from the one that runs."""

from __future__ import annotations

from ..facts import Facts

_STACK = {"mlx_compat": "OFED", "nvidia": "the NVIDIA driver", "amdgpu": "AMD's driver"}


def other_next_kernel(facts: Facts) -> str | None:
    """Return the next boot's kernel, if modules are built for the running one and that is another."""
    kernel, following = facts["kernel"], facts.get("next_kernel")
    if following and kernel["running"] == kernel["target"] and following["release"] != kernel["running"]:
        return following["release"]
    return None


def lost_at_next_boot(facts: Facts) -> list[str]:
    """Return the parts of the stack that the running kernel has, and the next one lacks."""
    if not other_next_kernel(facts):
        return []
    here, there = facts["modules"]["installed"], facts["next_kernel"]["modules"]
    return [part for module, part in _STACK.items() if module in here and module not in there]


def gained_at_next_boot(facts: Facts, module: str) -> bool:
    """Return whether the next kernel has a module that the running one lacks."""
    has_other = other_next_kernel(facts) is not None
    return has_other and module in facts["next_kernel"]["modules"] and module not in facts["modules"]["installed"]


def next_boot_lacks_initramfs(facts: Facts) -> bool:
    """Return whether the next kernel has no initramfs, as after a failed DKMS hook, and so could not boot."""
    build = facts["next_kernel"].get("build") if other_next_kernel(facts) else None
    return bool(build and facts["kernel"]["initramfs"] and not build["kernel"]["initramfs"])


def awaited_upgrade(facts: Facts, upgrade: str | None) -> str | None:
    """Return the kernel that rdma_kernel_upgrade asks for, if the next boot takes it."""
    following = other_next_kernel(facts)
    return following if upgrade in (following, "latest") else None


def describe_next_boot(facts: Facts) -> str:
    following = facts["next_kernel"]
    takes = "probably takes the newest," if following["guessed"] else "takes"
    return f"Kernel {facts['kernel']['running']} runs, but the next boot {takes} {following['release']}"
