"""Virtual functions (VFs) on each rail: the firmware's settings, the unit that makes them, and the namespace mode."""

from __future__ import annotations

import hashlib

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.fabric.plan import make_plan
from ....module_utils._gpufabric.fabric.ports import Port
from ....module_utils._gpufabric.facts import Facts
from ....module_utils._gpufabric.hardware import INFINIBAND
from ....module_utils._gpufabric.nic_tools import is_pending, means
from ....module_utils._gpufabric.probe.nic_settings import card_of
from ....module_utils._gpufabric.state.virtual_functions import SriovRecord, read_sriov_record
from ..work.items import Command, name_of
from ..work.step import Step

_SERVICE = "gpufabric-sriov"
_FILES = (managed_files.SRIOV_SCRIPT, managed_files.SRIOV_UNIT, managed_files.RDMA_NAMESPACE)


def plan(step: Step) -> None:
    host, facts, settings = step.host, step.host.facts, step.host.settings
    record = read_sriov_record(facts)
    rails = _rails(step) if settings.sriov_vfs else []
    if settings.sriov_vfs and not rails:
        step.notes.append("No rail was found, so no VF is made.")
        return
    cards = [str(port.pci) for port in rails]
    for card in record["cards"] if record else ():
        if card not in cards and _count(facts, card):
            _require_no_address(facts, card)
            argv = ["sh", "-c", 'echo 0 > "/sys/bus/pci/devices/$0/sriov_numvfs"', card]
            step.add(Command("remove_vfs", f"remove the VFs of {card}", argv), disruptive=True)
    if not rails:
        step.service(_SERVICE, enabled=False, state="stopped" if facts["os"]["systemd"] else None)
        for file in _FILES:
            step.delete(file.path)
        step.delete_record(paths.SRIOV_RECORD)
        return

    short = [card for card in cards if facts["pci"][card].get("most_vfs", 0) < settings.sriov_vfs]
    _firmware(step, short)
    is_exclusive = settings.sriov_rdma_namespace == "exclusive"
    step.want(managed_files.RDMA_NAMESPACE, present=is_exclusive)
    awaited = [f"{settings.sriov_vfs} VFs in the NICs' firmware"] if short else []
    if facts["exclusive_namespaces"] != is_exclusive:
        awaited.append(f"{settings.sriov_rdma_namespace} RDMA namespaces")
    _await_reboot(step, record, SriovRecord(cards=cards, awaits=" and ".join(awaited), boot=None))

    recounted = [card for card in cards if _count(facts, card) != settings.sriov_vfs]
    for card in recounted:
        _require_no_address(facts, card)
    variables = {
        "count": settings.sriov_vfs,
        "trust": settings.sriov_trust,
        "rails": [_rail(step, port) for port in rails],
    }
    step.want(managed_files.SRIOV_SCRIPT, variables)
    step.want(managed_files.SRIOV_UNIT)
    # The script is written and then run, so its hash in the facts cannot tell whether it has run. The unit's state can.
    is_new_script = managed_files.SRIOV_SCRIPT.path in map(name_of, step.items)
    is_active = _SERVICE in facts["services"] and facts["services"][_SERVICE]["active"]
    if is_new_script and is_active:
        step.items.insert(0, Command("stop_sriov", "have the VFs set up anew", ["systemctl", "stop", _SERVICE]))
    restart = host.runs_target_kernel and not short and (bool(recounted) or not is_active)
    step.service(_SERVICE, state="restarted" if restart else None)
    step.disruptive |= restart or is_new_script


def _rails(step: Step) -> list[Port]:
    rails = make_plan(step.host.facts, step.host.settings).rails
    for port in rails:
        if not port.pci or port.has_local_parent or port.bonded:
            raise InputError(
                f"{port.name} is a bond, a virtual function or no PCI device, so it cannot be given VFs. Set"
                " sriov_vfs=0 for this host."
            )
    return rails


def _count(facts: Facts, card: str) -> int:
    return facts["pci"][card].get("vfs", 0) if card in facts["pci"] else 0


def _require_no_address(facts: Facts, card: str) -> None:
    """Refuse to destroy a VF that has an address.

    A VF that the host itself uses is no job that would end, so waiting for it would not help.
    """
    for name, netdev in facts["netdevs"].items():
        function = facts["pci"].get(netdev["pci"] or "")
        if function and function.get("physical_function") == card and (netdev["addresses"] or netdev["networks"]):
            raise InputError(
                f"Changing the number of VFs on {card} would destroy {name}, which has an address. Remove the address,"
                f" or set sriov_vfs to {_count(facts, card)}."
            )


def _firmware(step: Step, short: list[str]) -> None:
    """Have the firmware offer enough VFs on these functions, from the next boot on."""
    settings, firmware = step.host.settings, step.host.facts.get("firmware")
    if not short:
        return
    if firmware is None or (step.host.earlier_steps_pending and not firmware["tool"]):
        step.notes.append("The firmware's SR-IOV settings are compared when site runs.")
        return
    wanted = {"SRIOV_EN": "1", "NUM_OF_VFS": settings.roce_firmware.get("NUM_OF_VFS", str(settings.sriov_vfs))}
    for card in sorted(set(map(card_of, short))):
        shown = firmware["cards"].get(card, {})
        changes = [
            f"{name}={value}"
            for name, value in wanted.items()
            if name in shown and not means(shown[name]["next_boot"], value)
        ]
        if changes:
            argv = [str(firmware["tool"]), "-d", card, "--yes", "set", *changes]
            step.add(Command("firmware", f"set the firmware of {card}", argv), disruptive=True)
        elif wanted.keys() - shown:
            step.errors.append(
                f"{card} offers fewer than {settings.sriov_vfs} VFs, and its firmware's settings cannot be read. On"
                " NVIDIA's NICs install mft or mstflint; on others, use the vendor's tool or lower sriov_vfs."
            )
        elif not any(is_pending(shown[name]) for name in wanted):
            step.errors.append(
                f"The firmware of {card} allows {wanted['NUM_OF_VFS']} VFs, but Linux sees fewer. Turn"
                " SR-IOV on in the BIOS."
            )


def _await_reboot(step: Step, earlier: SriovRecord | None, record: SriovRecord) -> None:
    """Ask for one reboot. The record tells if that has not helped, so that no run reboots the host again for it."""
    boot = step.host.facts["boot"]["id"]
    if record["awaits"]:
        has_rebooted = earlier and earlier["awaits"] == record["awaits"] and earlier["boot"] != boot
        if has_rebooted and not (step.items or step.host.facts["boot"]["initramfs_stale"]):
            raise InputError(
                f"The host was rebooted for {record['awaits']}, and still lacks that. Firmware may need a power cycle."
                " For the namespaces, look for another `netns_mode` in /etc/modprobe.d and in /proc/cmdline."
            )
        record["boot"] = boot
        step.reboot = f"only that brings {record['awaits']}" if step.host.runs_target_kernel else ""
    step.write(paths.SRIOV_RECORD, to_document(record))


def _rail(step: Step, port: Port) -> dict[str, object]:
    """Return what the script needs to make a rail's VFs.

    Each VF gets a locally administered address from the card's GUID, so that it is the same at each boot.
    """
    facts, settings = step.host.facts, step.host.settings
    guid = next(device["guid"] for device in facts["devices"] if device["name"] == port.device)
    seed = f"{guid or facts['hostname']} {port.pci}"
    is_infiniband = port.link_layer == INFINIBAND
    digests = (hashlib.sha256(f"{seed} {number}".encode()).digest() for number in range(settings.sriov_vfs))
    return {
        "pci": port.pci,
        "is_infiniband": is_infiniband,
        "mtu": settings.sriov_mtu or port.mtu,
        "addresses": [(b"\x02" + digest[: 7 if is_infiniband else 5]).hex(":") for digest in digests],
    }
