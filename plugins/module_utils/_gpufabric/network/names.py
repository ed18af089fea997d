"""`rdma_rail_names`: the files that name each rail at boot, and the renames that a running host needs."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from .. import hardware, managed_files, paths
from ..facts import Facts
from ..settings.variables import Settings
from .devices import protected_interfaces
from .numbering import NumberedRail

# Programs read meaning into the driver's prefix. NVSHMEM, for one, skips a device whose name lacks mlx5.
_PREFIXES = {hardware.MELLANOX: "mlx5", "14e4": "bnxt_re", "8086": "irdma", "1dd8": "ionic"}
_OUR_DEVICE = re.compile(r"\w+_rail[0-9]+|gpufabric[0-9]+")
_OUR_INTERFACE = re.compile(r"(rail|gpufabric)[0-9]+")
_RULE = f"""# {paths.MARKER}.
ACTION=="add", SUBSYSTEM=="infiniband", RUN+="/bin/sh {managed_files.NAMING_SCRIPT.path}"
"""
_SCRIPT = """# {marker}.
# udev runs this for each new RDMA device. It looks the names up anew, as another rule may have renamed the device.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
for device in /sys/class/infiniband/*; do
    hardware=$device/device
    # Soft-RoCE has no hardware of its own, and names the interface that it runs on.
    [ -e "$device/parent" ] && hardware=/sys/class/net/$(cat "$device/parent")/device
    case $(readlink -f "$hardware" | sed 's|/virtio[0-9]*$||') in
{cases}
        *) continue ;;
    esac
    [ "${{device##*/}}" = "$name" ] || rdma dev set "${{device##*/}}" name "$name"
done
"""
_LINK = """# {marker}.

[Match]
Path=*pci-{pci}
Type=!vlan bond bridge vrf

[Link]
Name={name}
"""


@dataclass
class Naming:
    files: dict[str, str] = field(default_factory=dict)
    devices: dict[str, str] = field(default_factory=dict)  # the renames, from the present name to the wanted one
    interfaces: dict[str, str] = field(default_factory=dict)
    stuck: list[str] = field(default_factory=list)  # devices that only a reboot can give their first names back
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def interface_name(rail: NumberedRail, settings: Settings) -> str | None:
    """Return the name that the rail's interface is to have."""
    if settings.rdma_rail_names and rail.number is not None:
        return f"rail{rail.number}"
    return rail.first_interface if not rail.interface or _OUR_INTERFACE.fullmatch(rail.interface) else rail.interface


def plan_names(rails: list[NumberedRail], facts: Facts, settings: Settings, configured: Collection[str]) -> Naming:
    """Plan the names of the rails' devices and interfaces.

    `configured` are the interfaces, by their present names, that get their names along with their addresses.
    """
    naming, cases = Naming(), []
    for rail in rails:
        is_named = settings.rdma_rail_names and rail.number is not None
        if is_named and not rail.pci:
            naming.errors.append(f"{rail.location} is no PCI device, so rdma_rail_names cannot find it at boot.")
            continue
        wanted = _device_name(rail, rails) if is_named else rail.first_device
        if is_named:
            cases.append(f"        */{rail.pci}) name={wanted} ;;")
        if rail.port and rail.port.device != wanted and (is_named or _OUR_DEVICE.fullmatch(rail.port.device)):
            naming.devices[rail.port.device] = wanted
        if rail.interface not in configured:
            _name_interface(naming, rail, facts, settings)
    if cases:
        naming.files[managed_files.NAMING_SCRIPT.path] = _SCRIPT.format(marker=paths.MARKER, cases="\n".join(cases))
        naming.files[managed_files.NAMING_RULE.path] = _RULE
        _require_stable_exclusions(naming, facts, settings)
    _drop_taken_names(naming, facts, configured)
    return naming


def _device_name(rail: NumberedRail, rails: list[NumberedRail]) -> str:
    """Return a rail's device name. A lost card is taken to be of the same make as the others."""
    vendor = next((each.port.ids[0] for each in (rail, *rails) if each.port), hardware.MELLANOX)
    return f"{_PREFIXES.get(vendor or '', 'rdma')}_rail{rail.number}"


def _name_interface(naming: Naming, rail: NumberedRail, facts: Facts, settings: Settings) -> None:
    now, wanted = rail.interface, interface_name(rail, settings)
    if now and wanted and now != wanted:
        netdev = facts["netdevs"][now]
        is_in_use = netdev["addresses"] or netdev["master"] or now in protected_interfaces(facts)
        if is_in_use or (rail.port and (rail.port.has_address or len(rail.port.netdevs) > 1)):
            naming.notes.append(
                f"{now} is not renamed to {wanted}, as the host's own network configuration may go by its name. Give it"
                " its address with fabric_network_scheme or fabric_network_rails."
            )
            return
        naming.interfaces[now] = wanted
    if settings.rdma_rail_names and rail.number is not None and (now or (rail.first_interface and not rail.port)):
        link = managed_files.INTERFACE_NAME.named(str(wanted)).path
        # While a card is away, its interface keeps the name that it had.
        if now or link in facts["files"]:
            naming.files[link] = _LINK.format(marker=paths.MARKER, pci=rail.pci, name=wanted)


def _require_stable_exclusions(naming: Naming, facts: Facts, settings: Settings) -> None:
    for device in facts["devices"]:
        is_kernel_name = re.fullmatch(r"(mlx5_|bnxt_re|irdma|ionic_)[0-9]+", device["name"])
        if is_kernel_name and any(name.partition(":")[0] == device["name"] for name in settings.rdma_exclude):
            naming.errors.append(
                f"rdma_exclude names {device['name']}. The kernel reuses the names that rdma_rail_names frees, so that"
                f' one can change at each boot. Write "{device["pci"]}" in its place.'
            )


def _drop_taken_names(naming: Naming, facts: Facts, configured: Collection[str]) -> None:
    devices = {device["name"] for device in facts["devices"]}
    for renames, held in ((naming.devices, devices), (naming.interfaces, facts["netdevs"].keys() - set(configured))):
        # A rename that is dropped keeps a name that another rename may have counted on.
        while taken := [now for now, wanted in renames.items() if wanted in held and wanted not in renames]:
            now = taken[0]
            wanted = renames.pop(now)
            if _OUR_DEVICE.fullmatch(wanted) or _OUR_INTERFACE.fullmatch(wanted):
                naming.errors.append(f"{now} cannot be named {wanted}, as something else has that name. Rename that.")
            else:
                naming.stuck.append(now)


def rename_commands(facts: Facts, devices: dict[str, str], interfaces: dict[str, str]) -> list[list[str]]:
    """Return the commands that rename RDMA devices and interfaces. An interface that was up is brought up again."""
    commands = [["rdma", "dev", "set", now, "name", wanted] for now, wanted in _in_turn(devices)]
    commands += [["ip", "link", "set", "dev", now, "down"] for now in interfaces]
    commands += [["ip", "link", "set", "dev", now, "name", wanted] for now, wanted in _in_turn(interfaces)]
    were_up = [wanted for now, wanted in interfaces.items() if facts["netdevs"][now]["state"] != "down"]
    return commands + [["ip", "link", "set", "dev", name, "up"] for name in were_up]


def _in_turn(renames: dict[str, str]) -> list[tuple[str, str]]:
    """Return the renames in a safe order. Rails that trade names go by way of spare ones."""
    if renames.keys().isdisjoint(renames.values()):
        return list(renames.items())
    spares = [name for number in range(2 * len(renames)) if (name := f"gpufabric{number}") not in renames]
    return [*zip(renames, spares), *zip(spares, renames.values())]
