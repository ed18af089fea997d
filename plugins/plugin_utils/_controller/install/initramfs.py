"""The commands that rebuild an initramfs."""

from __future__ import annotations

from ....module_utils._gpufabric.facts import Facts


def rebuild(facts: Facts) -> list[str]:
    """Return the command that rebuilds the target kernel's initramfs."""
    kernel = facts["kernel"]
    if uses_dracut(facts):
        return ["dracut", "--force", str(kernel["initramfs"]), str(kernel["target"])]
    return ["update-initramfs", "-u", "-k", str(kernel["target"])]


def rebuild_all(facts: Facts) -> list[str]:
    return ["dracut", "--force", "--regenerate-all"] if uses_dracut(facts) else ["update-initramfs", "-u", "-k", "all"]


def uses_dracut(facts: Facts) -> bool:
    # Debian's dracut names its image as initramfs-tools does.
    return str(facts["kernel"]["initramfs"]).endswith(".img") or not facts.get("has_update_initramfs", True)
