"""GPUs, NICs and the bridges above them."""

from __future__ import annotations

import re
import struct

from .. import hardware
from ..common import printable
from ..counters import AER
from ..facts import Gpu, NumaNode, PcieLink, PciFunction
from .tree import Tree

ADDRESS = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
_DEVICES = "/sys/bus/pci/devices"
_SLOTS = "/sys/bus/pci/slots"
# By class prefix: network, display, NVSwitch, data direct and accelerator.
_WANTED_CLASSES = ("02", "03", "0680", "0801", "0c06", "12")
_ACS_ID = 0x000D
_ACS_REDIRECT = 0x04 | 0x08
_EXTENDED_CONFIG = 0x100
_HEADER_BYTES = 16
_IS_MEMORY = 0x200
_ETHERNET_CLASS = "0200"


def slot_of(address: str) -> str:
    """Return the part of a PCI address that the functions of one card share."""
    return address.rpartition(".")[0]


def function_directory(tree: Tree, path: str) -> str | None:
    """Return the directory of the PCI function that a sysfs device is, or belongs to."""
    parts = tree.resolve(path).split("/")
    while parts and not ADDRESS.fullmatch(parts[-1]):
        parts.pop()
    return "/".join(parts) or None


def read_functions(tree: Tree, rdma_directories: list[str]) -> dict[str, PciFunction]:
    """Return, by address, each function of interest and each bridge above one."""
    directories = [
        tree.resolve(f"{_DEVICES}/{address}")
        for address in tree.names(_DEVICES)
        if (_hex(tree, f"{_DEVICES}/{address}/class", 6) or "").startswith(_WANTED_CLASSES)
    ]
    functions: dict[str, PciFunction] = {}
    for directory in directories + rdma_directories:
        parts = directory.split("/")
        chain = [position for position, part in enumerate(parts) if ADDRESS.fullmatch(part)]
        for depth, position in enumerate(chain):
            if parts[position] not in functions:
                parents = [parts[above] for above in chain[:depth]]
                is_bridge = position != chain[-1]
                functions[parts[position]] = _function(tree, "/".join(parts[: position + 1]), parents, is_bridge)
    _label_cards(tree, functions, rdma_directories)
    return dict(sorted(functions.items()))


def _label_cards(tree: Tree, functions: dict[str, PciFunction], directories: list[str]) -> None:
    """Add what each card's VPD says to its functions.

    VPD is slow to read, so it is read once for each card.
    """
    slots = {tree.value(f"{_SLOTS}/{name}/address"): name for name in tree.names(_SLOTS)}
    serials = {slot_of(address): function["serial"] for address, function in functions.items() if "serial" in function}
    for directory in directories:
        address = directory.rpartition("/")[2]
        function, card = functions[address], slot_of(address)
        if function.get("physical_function"):
            continue
        if card not in serials:
            serials[card] = serial_number(tree.data(f"{directory}/vpd") or b"")
        if not function.get("nvswitch_management") and _is_overheated(tree, directory):
            function["overheated"] = True
        if serials[card]:
            function["serial"] = serials[card]
        # A card with a switch of its own sits in the slot of that switch.
        if holding := [slots[slot_of(each)] for each in (*function["parents"], address) if slot_of(each) in slots]:
            function["slot"] = holding[-1]


def serial_number(vpd: bytes) -> str:
    """Return the serial number in a card's VPD.

    VPD holds the product's name, and then fields that each start with a key and a length.
    """
    position = 3 + int.from_bytes(vpd[1:3], "little") + 3
    while position + 3 <= len(vpd):
        key, length = vpd[position : position + 2], vpd[position + 2]
        if key == b"SN":
            return printable(vpd[position + 3 : position + 3 + length].decode(errors="replace")).strip()
        position += 3 + length
    return ""


def nvswitch_slots(functions: dict[str, PciFunction]) -> set[str]:
    """Return the slots of the cards that manage NVSwitches. Only some of a slot's functions carry the marker."""
    return {slot_of(address) for address, function in functions.items() if function.get("nvswitch_management")}


def find_gpus(functions: dict[str, PciFunction]) -> list[Gpu]:
    def find(vendors: tuple[str | None, ...], *classes: str) -> list[str]:
        return [
            address
            for address, function in functions.items()
            if function["vendor"] in vendors and (function["class"] or "").startswith(classes)
        ]

    compute = find((hardware.NVIDIA,), "03") + find((None,), "0302") + find((hardware.AMD,), "0302", "0380", "12")
    # A plain AMD display adapter beside compute GPUs is the console.
    displays = [address for address in find((hardware.AMD,), "0300") if functions[address]["driver"] == "amdgpu"]
    gpus: list[Gpu] = []
    for address in sorted(compute or displays):
        function = functions[address]
        model = hardware.gpu_model(function["vendor"], function["device"])
        gpus.append(
            {
                "pci": address,
                "model": model.name if model else "unknown GPU",
                "vendor": function["vendor"],
                "device": function["device"],
                "numa_node": function["numa_node"],
            }
        )
    return gpus


def without_console(functions: dict[str, PciFunction], gpus: list[str]) -> list[str]:
    """Return the GPUs that jobs use. A lone display card beside several data-centre GPUs drives the console."""
    displays = [address for address in gpus if (functions[address]["class"] or "").startswith("0300")]
    others = [address for address in gpus if address not in displays]
    models = {functions[address]["device"] for address in others}
    is_console = len(displays) == 1 and len(others) > 1 and functions[displays[0]]["device"] not in models
    return others if is_console else gpus


def read_numa_nodes(tree: Tree) -> dict[str, NumaNode]:
    nodes: dict[str, NumaNode] = {}
    for directory in tree.glob("/sys/devices/system/node/node[0-9]*"):
        cpus = tree.value(f"{directory}/cpulist", r"([0-9][0-9,-]*)")
        first = re.split(r"[,-]", cpus or "")[0]
        socket = tree.number(f"/sys/devices/system/cpu/cpu{first}/topology/physical_package_id")
        node: NumaNode = {"cpus": cpus, "socket": socket, "cores": _cores(tree, cpus)}
        if memory := re.search(r"MemTotal:\s*([0-9]+) kB", tree.text(f"{directory}/meminfo") or ""):
            node["memory_mib"] = int(memory[1]) // 1024
        if cpus and _is_held_at_lowest_clock(tree, f"/sys/devices/system/cpu/cpu{first}/cpufreq"):
            node["held_at_lowest_clock"] = True
        nodes[directory.rpartition("node")[2]] = node
    return nodes


def _is_held_at_lowest_clock(tree: Tree, policy: str) -> bool:
    lowest, highest, allowed = (
        tree.number(f"{policy}/{name}_freq") for name in ("cpuinfo_min", "cpuinfo_max", "scaling_max")
    )
    if not (lowest and highest) or 3 * lowest > 2 * highest:
        return False
    # The drivers that set the clock themselves have a `powersave` that still follows the load.
    follows_load = tree.value(f"{policy}/scaling_driver") in (None, "intel_pstate", "amd-pstate-epp", "amd_pstate_epp")
    is_pinned = tree.value(f"{policy}/scaling_governor") == "powersave" and not follows_load
    return is_pinned or (allowed is not None and allowed <= lowest)


def _cores(tree: Tree, cpus: str | None) -> list[list[int]]:
    """Return the physical cores among these CPUs, each as the numbers of its threads."""
    cores: list[list[int]] = []
    seen: set[int] = set()
    for cpu in _cpu_numbers(cpus):
        if cpu in seen:
            continue
        threads = _cpu_numbers(tree.value(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"))
        if threads:
            cores.append(threads)
        seen.update(threads)
    return cores


def _cpu_numbers(ranges: str | None) -> list[int]:
    bounds = re.findall(r"\b([0-9]{1,4})(?:-([0-9]{1,4}))?\b", ranges or "")
    return [cpu for first, last in bounds for cpu in range(int(first), int(last or first) + 1)]


def _acs_redirects(tree: Tree, config: str) -> bool | None:
    """Return whether a bridge has ACS redirect on, or None if its extended config space cannot be read.

    Only the chain of capabilities is read, as a few devices crash on a read of the whole space.
    """
    if not tree.data(config, 1, _EXTENDED_CONFIG - 1):
        return None
    offset, seen = _EXTENDED_CONFIG, set()
    while offset >= _EXTENDED_CONFIG and offset not in seen:
        seen.add(offset)
        capability = tree.data(config, 8, offset) or b""
        if len(capability) < 8:
            break
        header, __, control = struct.unpack("<IHH", capability)
        if header & 0xFFFF == _ACS_ID:
            return bool(control & _ACS_REDIRECT)
        offset = (header >> 20) & ~3
    return False


def _function(tree: Tree, directory: str, parents: list[str], is_bridge: bool) -> PciFunction:
    node = tree.number(f"{directory}/numa_node")
    function: PciFunction = {
        "vendor": _hex(tree, f"{directory}/vendor"),
        "device": _hex(tree, f"{directory}/device"),
        "class": _hex(tree, f"{directory}/class", 6),
        "parents": parents,
        "link": _link(tree, directory, "current"),
        "max_link": _link(tree, directory, "max"),
    }
    if errors := _aer(tree, directory):
        function["aer"] = errors
    if is_bridge:
        return {
            **function,
            "subsystem": [_hex(tree, f"{directory}/subsystem_{part}") for part in ("vendor", "device")],
            "acs_redirect": _acs_redirects(tree, f"{directory}/config"),
        }
    physical_function = tree.link_name(f"{directory}/physfn")
    # Only an InfiniBand function can manage the NVSwitches.
    is_ethernet = (function["class"] or "").startswith(_ETHERNET_CLASS)
    may_manage = function["vendor"] in (hardware.MELLANOX, None) and not (is_ethernet or physical_function)
    if tree.data(f"{directory}/config", _HEADER_BYTES) == b"\xff" * _HEADER_BYTES:
        function["is_dead"] = True
    if group := tree.link_name(f"{directory}/iommu_group"):
        function["iommu_group"] = group
    if function["vendor"] == hardware.NVIDIA and (size := _bar1_mib(tree, directory)):
        function["bar1_mib"] = size
    if most := tree.number(f"{directory}/sriov_totalvfs"):
        function.update({"vfs": tree.number(f"{directory}/sriov_numvfs") or 0, "most_vfs": most})
    vpd = _vpd(tree, directory) if may_manage else b""
    if serial := serial_number(vpd or b""):
        function["serial"] = serial
    return {
        **function,
        "numa_node": None if node is None or node < 0 else node,
        "driver": tree.link_name(f"{directory}/driver"),
        "physical_function": physical_function,
        "iommu": tree.value(f"{directory}/iommu_group/type"),
        "nvswitch_management": None if vpd is None else b"SW_MNG" in vpd,
    }


def _link(tree: Tree, directory: str, which: str) -> PcieLink | None:
    speed = tree.value(f"{directory}/{which}_link_speed", r"([0-9]{1,3}(?:\.[0-9])?) GT/s.*")
    width = tree.number(f"{directory}/{which}_link_width")
    # Virtual functions report a width of 0 or 255.
    return {"speed": float(speed), "width": width} if speed and width and 0 < width <= 32 else None


def _aer(tree: Tree, directory: str) -> dict[str, int]:
    counts = {}
    for severity in AER:
        total = re.search(r"^TOTAL_ERR_\w+ ([0-9]+)$", tree.text(f"{directory}/aer_dev_{severity}") or "", re.MULTILINE)
        if total and int(total[1]):
            counts[severity] = int(total[1])
    return counts


def _bar1_mib(tree: Tree, directory: str) -> int | None:
    """Return the size of a GPU's BAR1.

    NVIDIA's BAR1 is the second memory range. That is the third row of `resource` where BAR0 has 64 bits.
    """
    rows = re.findall(r"^0x([0-9a-f]+) 0x([0-9a-f]+) 0x([0-9a-f]+)$", tree.text(f"{directory}/resource") or "", re.M)
    sizes = [int(last, 16) + 1 - int(first, 16) for first, last, flags in rows[:3] if int(flags, 16) & _IS_MEMORY]
    return sizes[1] // 2**20 if len(sizes) > 1 else None


def _is_overheated(tree: Tree, directory: str) -> bool:
    for path in tree.glob(f"{directory}/hwmon/*/temp*_crit"):
        critical, now = tree.number(path), tree.number(f"{path.removesuffix('crit')}input")
        if critical and now and now >= critical:
            return True
    return False


def isolates_devices(tree: Tree) -> bool:
    """Return whether any device may be given to a VM or a pod, which ACS keeps apart from the others."""
    is_passed_on = any(map(ADDRESS.fullmatch, tree.names("/sys/bus/pci/drivers/vfio-pci")))
    return is_passed_on or any(tree.link(f"{_DEVICES}/{address}/physfn") for address in tree.names(_DEVICES))


def _vpd(tree: Tree, directory: str) -> bytes | None:
    """Return a card's VPD. It is empty for a card that has none, and None where it cannot be read."""
    return tree.data(f"{directory}/vpd") if tree.exists(f"{directory}/vpd") else b""


def _hex(tree: Tree, path: str, digits: int = 4) -> str | None:
    value = tree.value(path, rf"0x([0-9a-fA-F]{{{digits}}})")
    return value.lower() if value else None
