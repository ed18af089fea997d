"""What is read only on request, as it takes about a second for each port: links, stored firmware and serial numbers."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor

from ..facts import Facts, GpuIdentity, Inspection, LinkHealth, RdmaDevice, RdmaPort
from ..hardware import MELLANOX
from ..link_tools import parse_ethtool, parse_mlxlink
from ..lookups import physical_devices
from ..nvidia_smi import parse_identities
from . import pci, tools
from .tools import ToolError
from .tree import Tree

_AT_ONCE = 8
_SECONDS = 30
_NO_TOOL = "`mlxlink` and `mstlink` are missing, and `ethtool` {}. Install the package mstflint, or else ethtool"


def inspect(tree: Tree, facts: Facts) -> Inspection:
    """Read the links, modules and serial numbers.

    Every command here only reads. Virtual functions and the cards that manage NVSwitches are left out.
    """
    managing = pci.nvswitch_slots(facts["pci"])
    physical = {str(device["pci"]): device for device in physical_devices(facts)}
    devices = {address: device for address, device in physical.items() if pci.slot_of(address) not in managing}
    ports = [(device, port) for device in devices.values() for port in device["ports"] if not port["representor"]]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        links = list(pool.map(lambda end: _read_link(tree, facts, *end), ports))
        stored = dict(zip(devices, pool.map(lambda address: _stored_firmware(tree, address), devices)))
    by_name = {f"{device['name']}:{port['number']}": link for (device, port), link in zip(ports, links)}
    return {
        "links": {name: link for name, link in by_name.items() if not isinstance(link, str)},
        "unread_links": {name: why for name, why in by_name.items() if isinstance(why, str)},
        "stored_firmware": {address: version for address, version in stored.items() if version},
        "gpus": _identify_gpus(tree, facts),
    }


def _read_link(tree: Tree, facts: Facts, device: RdmaDevice, port: RdmaPort) -> LinkHealth | str:
    """Return the link, or why it cannot be read, in the words of each tool that was tried."""
    address, failures = str(device["pci"]), []
    for tool in ("mlxlink", "mstlink") if facts["pci"][address]["vendor"] == MELLANOX else ():
        try:
            arguments = ["-d", address, *(["-p", str(port["number"])] if port["number"] > 1 else [])]
            text = tools.run(tree, tool, *arguments, "-m", "-c", "--json", seconds=_SECONDS)
            if text is not None:
                return parse_mlxlink(text)
        except ToolError as error:
            failures.append(str(error))
        except ValueError as error:
            failures.append(f"the answer of `{tool}` cannot be read ({error})")
    interfaces = [
        name for name, netdev in facts["netdevs"].items() if netdev["pci"] == address and name in port["netdevs"]
    ]
    if not (interfaces and tools.is_installed(tree, "ethtool")):
        return "; ".join(failures) or _NO_TOOL.format("is missing too" if interfaces else "has no interface to ask")
    try:
        module = tools.run(tree, "ethtool", "-m", interfaces[0], seconds=_SECONDS)
        return parse_ethtool(module or "", tools.try_run(tree, "ethtool", "-S", interfaces[0]))
    except ToolError as error:
        return "; ".join([*failures, str(error)])
    except ValueError as error:
        return "; ".join([*failures, f"the answer of `ethtool -m` cannot be read ({error})"])


def _stored_firmware(tree: Tree, address: str) -> str | None:
    """Return the version on the card's flash, which runs after its next reset."""
    try:
        answer = json.loads(tools.try_run(tree, "devlink", "-j", "dev", "info", f"pci/{address}"))
        return str(answer["info"][f"pci/{address}"]["versions"]["stored"]["fw.version"])
    except (ValueError, KeyError, TypeError):
        return None


def _identify_gpus(tree: Tree, facts: Facts) -> dict[str, GpuIdentity]:
    """Return the GPUs' serial and part numbers.

    AMD's driver shows these in sysfs. nvidia-smi is run only where it would not load the driver.
    """
    found: dict[str, GpuIdentity] = {}
    for gpu in facts["gpus"]:
        directory = f"/sys/bus/pci/devices/{gpu['pci']}"
        found[gpu["pci"]] = {
            "serial": tree.value(f"{directory}/serial_number"),
            "part_number": tree.value(f"{directory}/product_number"),
            "firmware": tree.value(f"{directory}/vbios_version"),
            "position": None,
        }
    if "gpu_query" in facts:
        found.update(parse_identities(tools.try_run(tree, "nvidia-smi", "-q", "-x")))
    return found
