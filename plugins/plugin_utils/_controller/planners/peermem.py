"""GPUDirect itself: a real nvidia_peermem, loaded and kept loaded; or what DMA-BUF needs."""

from __future__ import annotations

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.lookups import is_our_file
from ....module_utils._gpufabric.state import amdgpu, devices, stack
from ....module_utils._gpufabric.state.reboot import stale_modules
from ..install import build_tools, dkms, packages, requirements, sources
from ..install.platform import package_manager
from ..work.host import Host
from ..work.items import Command, Packages, name_of
from ..work.step import Step
from . import amd_driver

_LEGACY_PACKAGES = ("nvidia-peer-memory", "nvidia-peer-memory-dkms", "nvidia_peer_memory")


def plan_build(step: Step) -> None:
    """Plan the builds, which come before the reboot."""
    _build_peermem(step)
    _build_amdgpu(step)
    _build_after_driver(step)
    step.delete_others([managed_files.DRIVER_AFTER_OFED.named(name).path for name in ("nvidia*", "gdrdrv", "amdgpu")])


def _build_after_driver(step: Step) -> None:
    """Build the modules that depend on the driver.

    GDRCopy's and GPUDirect Storage's modules do not load beside another driver than they were built against.
    """
    host, facts = step.host, step.host.facts
    driver = dkms.driver_tree(facts)
    if not (driver and host.settings.nvidia_driver_extra_packages):
        return
    rebuilds_driver = "build_driver" in map(name_of, step.items)
    for name, override in managed_files.AFTER_DRIVER.items():
        tree = dkms.tree_named(facts, name)
        if tree and (override.path not in facts["files"] or is_our_file(facts, override.path)):
            step.want(override, {"driver_tree": driver["name"]})
        if tree and not host.earlier_steps_pending:
            is_older = tree.get("built_at", float("inf")) < driver.get("built_at", 0)
            dkms.build(step, "build_after_driver", tree, again=rebuilds_driver or is_older)


def _build_amdgpu(step: Step) -> None:
    """Keep amdgpu built against OFED.

    amdgpu holds its own peer-memory client. It is rebuilt here too, for plays that run another driver role.
    """
    rdma = dkms.ofed_tree(step.host.facts)
    if rdma and dkms.amdgpu_tree(step.host.facts) and sources.installs_amd_driver(step.host):
        _order_builds(step, "amdgpu", rdma["name"])
    if not step.host.earlier_steps_pending:
        amd_driver.rebuild(step)


def _build_peermem(step: Step) -> None:
    host, facts = step.host, step.host.facts
    driver, rdma = dkms.driver_tree(facts), dkms.ofed_tree(facts)
    wanted = _is_wanted(host)
    if driver and rdma and wanted and sources.installs_driver(host):
        _order_builds(step, driver["name"], rdma["name"])
    fault = stack.peermem_fault(facts)
    absent = "nvidia_peermem" not in facts["modules"]["installed"]
    if not wanted or host.earlier_steps_pending or not (fault or absent):
        return
    if absent and "nvidia_peermem" in facts["modules"]["loaded"]:
        return  # it may come from a container, such as the GPU Operator's
    if driver is None and fault:
        raise InputError(
            f"{fault[1]} It is a vendor's prebuilt module, which DKMS cannot rebuild. Install the DKMS flavour of the"
            " driver (nvidia_driver_source=nvidia), or set rdma_gpudirect=dmabuf."
        )
    if driver is None or (absent and driver["installed"]):
        raise InputError(
            f"No nvidia_peermem is installed for {host.kernel}. Run the nvidia_driver role, or another, first."
        )
    if rdma is None and not facts["peer_memory"]["offered"]:
        raise InputError(
            f"No RDMA stack offers the peer-memory API for {host.kernel}."
            " Run the ofed role with ofed_source=nvidia first, or set rdma_gpudirect=dmabuf."
        )
    requirements.before_building(step)
    build_tools.install(step, for_new_modules=True)
    dkms.build(step, "build_ofed", rdma)
    dkms.build(step, "build_driver", driver, again=True)


def plan_load(step: Step) -> None:
    """Plan the loading of the modules, which comes after the reboot."""
    _load(step)
    _load_amdgpu(step)
    _start_fabric_manager(step)


def _load(step: Step) -> None:
    host, facts = step.host, step.host.facts
    at_boot, after_openibd = managed_files.PEERMEM_AT_BOOT, managed_files.PEERMEM_AFTER_OPENIBD
    if not _is_wanted(host):
        step.delete(at_boot.path)
        step.delete(after_openibd.path)
        _check_dmabuf(step)
        return
    module = facts["modules"]["installed"].get("nvidia_peermem")
    if module is None and not host.earlier_steps_pending:
        step.notes.append("nvidia_peermem has no file on this host, so whatever loaded it must do so at each boot.")
        return
    name = module["modprobe_name"] if module else "nvidia-peermem"
    step.want(at_boot, {"module": name})
    if "openibd" in facts["services"] or (host.earlier_steps_pending and sources.installs_doca(host)):
        step.want(after_openibd, {"module": name})
    _retire_legacy(step)
    can_load = host.runs_target_kernel and not stale_modules(facts)
    if can_load and "nvidia_peermem" not in facts["modules"]["loaded"]:
        step.add(Command("load_module", "load nvidia_peermem", ["modprobe", name], subject=name))


def _load_amdgpu(step: Step) -> None:
    host, facts = step.host, step.host.facts
    is_idle = "amdgpu" in facts["modules"]["installed"] and "amdgpu" not in facts["modules"]["loaded"]
    can_load = host.runs_target_kernel and bool(amdgpu.compute_gpus(facts)) and not stale_modules(facts)
    if is_idle and can_load and sources.installs_amd_driver(host):
        step.add(Command("load_module", "load amdgpu", ["modprobe", "amdgpu"], subject="amdgpu"))


def _start_fabric_manager(step: Step) -> None:
    """Start fabric manager.

    The driver's role could only enable it. At boot it waits for the network, and verification must not race it.
    """
    host, facts = step.host, step.host.facts
    can_start = host.runs_target_kernel and facts["os"]["systemd"] and not stale_modules(facts)
    is_ours = paths.DRIVER_RECORD in facts["files"] and sources.installs_driver(host)
    if can_start and is_ours and devices.has_nvswitch(facts) and not host.earlier_steps_pending:
        step.service("nvidia-fabricmanager", state="started")


def _is_wanted(host: Host) -> bool:
    mode = (
        sources.intended_gpudirect(host) if host.earlier_steps_pending else stack.gpudirect(host.facts, host.settings)
    )
    return mode == "peermem" and not (devices.needs_no_gpudirect(host.facts) or sources.is_for_other_gpus(host))


def _order_builds(step: Step, driver: str, rdma: str) -> None:
    override = managed_files.DRIVER_AFTER_OFED.named(driver)
    existing = step.host.facts["files"].get(override.path)
    if existing and not existing["ours"]:
        step.notes.append(f"{override.path} is your own, so only site rebuilds the driver when {rdma} changes.")
    else:
        step.want(override, {"ofed_tree": rdma})


def _retire_legacy(step: Step) -> None:
    host, facts = step.host, step.host.facts
    if managed_files.NV_PEER_MEM.path in facts["files"] or stack.has_module(facts, "nv_peer_mem"):
        step.want(managed_files.NV_PEER_MEM)
    step.service("nv_peer_mem", enabled=False)
    if host.runs_target_kernel and "nv_peer_mem" in facts["modules"]["loaded"]:
        step.add(Command("unload_legacy", "unload nv_peer_mem", ["rmmod", "nv_peer_mem"]), disruptive=True)
    installed = [name for name in _LEGACY_PACKAGES if name in packages.installed(facts)]
    if installed:
        step.add(Packages("legacy", package_manager(facts), "absent", installed), disruptive=True)


def _check_dmabuf(step: Step) -> None:
    facts = step.host.facts
    gets_driver = step.host.earlier_steps_pending and sources.installs_driver(step.host)
    if sources.is_for_other_gpus(step.host):
        step.notes.append("These GPUs are not NVIDIA's, so nvidia_peermem does not apply.")
    elif devices.needs_no_gpudirect(facts):
        step.notes.append("This GPU works in the host's own memory, and has no GPUDirect to set up.")
    elif obstacles := stack.dmabuf_obstacles(facts, with_driver=not gets_driver):
        step.errors.append(
            f"GPUDirect cannot work through DMA-BUF: {listed(obstacles)}. Correct that, or install"
            " DOCA-OFED (ofed_source=nvidia) for nvidia_peermem."
        )
