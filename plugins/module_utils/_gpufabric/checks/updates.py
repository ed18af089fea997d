"""What updates have done to the kernel and the stack, or would do."""

from __future__ import annotations

from collections.abc import Iterator

from .. import paths
from ..common import listed, natural_order
from ..facts import Facts
from ..findings import SITE, Finding, finding
from ..package_names import KERNEL_RPM, is_driver_part, is_rdma_part
from ..probe.apt_sources import is_managed_source
from ..state import kernel


def check_updates(facts: Facts) -> Iterator[Finding]:
    yield from _unfinished_packages(facts)
    yield from _unfinished_upgrades(facts)
    yield from _next_kernel(facts)
    yield from _held_kernel(facts)
    yield from _apt_sources(facts)


def _unfinished_packages(facts: Facts) -> Iterator[Finding]:
    if facts.get("dpkg_running"):
        return
    names = [
        name
        for name in facts["half_installed"]
        if name.startswith("linux-") or KERNEL_RPM.fullmatch(name) or is_rdma_part(name) or is_driver_part(name)
    ]
    if names:
        message = f"The package manager did not finish installing {listed(names)}, so later updates fail."
        remedy = (
            f"For OFED or the driver, run {SITE} again. For a kernel, `dpkg --configure -a` shows the cause; if a"
            " module does not compile for it, remove that kernel with `apt-get purge`."
        )
        yield finding("package_unconfigured", "host", message, remedy)
    elif facts["dpkg_interrupted"]:
        message = "A run of dpkg was interrupted, so the state of its packages is unknown and apt refuses to work."
        yield finding("package_unconfigured", "host", message, f"Run `dpkg --configure -a`, and then {SITE}.")


def _unfinished_upgrades(facts: Facts) -> Iterator[Finding]:
    parts = {"OFED": paths.OFED_EARLIER, "the NVIDIA driver": paths.DRIVER_EARLIER, "AMD's driver": paths.AMD_EARLIER}
    for part, path in parts.items():
        if path in facts["files"]:
            remedy = f"Run {SITE} again, with the new version or with the earlier one, which is in {path}."
            yield finding("upgrade_unfinished", "host", f"A change of version of {part} did not finish.", remedy)


def _next_kernel(facts: Facts) -> Iterator[Finding]:
    release = kernel.other_next_kernel(facts) or ""
    if kernel.next_boot_lacks_initramfs(facts) and not facts.get("dpkg_running"):
        message = (
            f"{kernel.describe_next_boot(facts)}, which has no initramfs. The host may not come back from a reboot."
        )
        remedy = (
            f"Run `update-initramfs -c -k {release} && update-grub`, or on EL `dracut --kver {release}`; or remove"
            " that kernel."
        )
        yield finding("next_kernel_unbootable", release, message, remedy)
    if lost := kernel.lost_at_next_boot(facts):
        message = f"{kernel.describe_next_boot(facts)}, which lacks {listed(lost)}."
        remedy = f"Install its headers and run `dkms autoinstall -k {release}`, or make the running kernel the default."
        yield finding("next_kernel_unbuilt", release, message, remedy)


def _held_kernel(facts: Facts) -> Iterator[Finding]:
    on_offer = facts.get("kernel_on_offer")
    if on_offer and all(natural_order(on_offer) > natural_order(release) for release in facts["kernel"]["installed"]):
        message = f"Kernel {on_offer} is on offer, and the hold keeps it and its security fixes from this host."
        yield finding("kernel_update_held", on_offer, message, f"Run {SITE} with `-e rdma_kernel_upgrade=latest`.")


def _apt_sources(facts: Facts) -> Iterator[Finding]:
    for files in facts.get("apt_sources", {}).values():
        if any(map(is_managed_source, files)) and not all(map(is_managed_source, files)):
            message = (
                f"{' and '.join(files)} name one repository. Unless they name one key too, every apt command fails."
            )
            yield finding("apt_source_conflict", files[0], message, f"Run {SITE}, which then uses your source.")
