"""What `site` would do to a host, in brief."""

from __future__ import annotations

from collections import Counter

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.common import InputError, listed, natural_order
from ....module_utils._gpufabric.fabric.plan import FabricPlan
from ....module_utils._gpufabric.state.devices import has_amd_gpus
from ....module_utils._gpufabric.state.jobs import busy_with
from ..planners import nccl
from ..reports.plans import Outlook
from ..work.host import Host
from ..work.items import Build, Delete, Packages, Program, Write, name_of
from ..work.step import Step
from .chain import CHAIN
from .preflight import preflight
from .reboot import pending_reboots, require_bootable


def outlook(host: Host, fabric: FabricPlan, steps: dict[str, Step], can_reboot: bool) -> Outlook:
    items = [item for step in steps.values() for item in step.items]
    packages = [item for item in items if isinstance(item, Packages)]
    written = [item.path for item in items if isinstance(item, (Write, Program))]
    reboot = _reboot(host, steps)
    is_disruptive = bool(reboot) or any(step.disruptive for step in steps.values())
    needs_idle_host = is_disruptive or any(step.reloads_systemd for step in steps.values())
    busy = busy_with(host.facts, host.settings) if needs_idle_host else ""
    return {
        "kind": _kind(host, fabric),
        "choices": [step.choice for step in steps.values() if step.choice],
        "install": list(dict.fromkeys(spec for item in packages if item.state == "present" for spec in item.specs)),
        "remove": [spec for item in packages if item.state == "absent" for spec in item.specs],
        "build": [f"{item.module} {item.version}" for item in items if isinstance(item, Build)],
        "write": list(dict.fromkeys(path for path in written if not _is_record(path))),
        "delete": [item.path for item in items if isinstance(item, Delete) and not _is_record(item.path)],
        "renames": _renames(host, fabric),
        "unknown": _unknown(fabric),
        "has_work": bool(items),
        "reboot": reboot,
        "may_reboot": can_reboot,
        "busy": busy,
        "drains": bool(host.settings.rdma_drain) and (is_disruptive or bool(busy)),
    }


def stops(host: Host, fabric: FabricPlan, steps: dict[str, Step], has_modprobe: bool, can_reboot: bool) -> list[str]:
    """Return why `site` would stop on this host, in preflight or later."""
    found = []
    try:
        preflight(host, has_modprobe=has_modprobe)
        if _reboot(host, steps) and can_reboot and not any(step.disruptive for step in steps.values()):
            require_bootable(host)
    except InputError as error:
        found = str(error).splitlines()
    if fabric.conf is not None:
        found += steps["nccl"].errors
    elif nccl.would_stop(steps["nccl"].host, fabric):
        found.append("no nccl.conf is safe; see the findings below.")
    return list(dict.fromkeys(found))


def _kind(host: Host, fabric: FabricPlan) -> str:
    system = host.facts["os"]
    parts = Counter([*(gpu["model"] for gpu in host.facts["gpus"]), *(port.kind for port in fabric.rails)])
    name = " ".join(filter(None, [system["id"], system["version"]]))
    return listed([name or "an unknown system", *(f"{count} x {part}" for part, count in parts.items())])


def _renames(host: Host, fabric: FabricPlan) -> list[str]:
    """Return the names that the rails' devices get, if they change."""
    present = {(device["pci"], device["name"]) for device in host.facts["devices"]}
    return sorted({port.device for port in fabric.rails if (port.pci, port.device) not in present}, key=natural_order)


def _unknown(fabric: FabricPlan) -> list[str]:
    """Return what only the change itself will show."""
    links = ["whether the links come up"] if any(port.rate is None for port in fabric.foreseen) else []
    return ["each rail's GID index", *links] if fabric.foreseen else []


def _is_record(path: str) -> bool:
    return path.startswith(paths.STATE)


def _reboot(host: Host, steps: dict[str, Step]) -> list[str]:
    """Return the reasons for a reboot. A new module needs one only where it takes the place of one that runs."""
    if not host.runs_target_kernel or host.settings.rdma_image:
        return []
    settings, loaded = host.settings, host.facts["modules"]["loaded"].keys()
    work = {name_of(item) for step in steps.values() for item in step.items}
    coming = {
        "the new OFED": "doca" in work and settings.rdma_reboot_on_ofed and loaded & {"ib_core", "mlx5_core"},
        "the new driver": "driver" in work and loaded & {"nvidia", "nouveau"},
        "the new amdgpu": work & {"amdgpu", "build_driver"} and "amdgpu" in loaded and has_amd_gpus(host.facts),
        "IOMMU passthrough": settings.host_tuning_iommu_passthrough and work & {"update_grub", "grubby"},
        "IBGDA": settings.rdma_ibgda and paths.IBGDA in work and "nvidia" in loaded,
        "the driver's options": paths.DRIVER_OPTIONS in work and "nvidia" in loaded,
        "the NICs' new firmware": "burn" in work,
        "SR-IOV": steps["sriov"].reboot,
        "the rails' earlier names": steps["fabric_network"].reboot,
        "the new kernel": "kernel" in work or steps["rdma_kernel"].reboot or steps["ofed"].host.kernel != host.kernel,
    }
    pending = pending_reboots(host, CHAIN["peermem_build"].reboots_for)
    return [f"for {what}" for what, applies in coming.items() if applies] + [f"as {cause}" for cause in pending]
