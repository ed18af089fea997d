"""Opening a snapshot, which is checked against the types of the facts."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from typing import Callable, cast

from ...module_utils._gpufabric.common import InputError
from ...module_utils._gpufabric.documents import from_document, read_file
from ...module_utils._gpufabric.facts import Facts
from ...module_utils._gpufabric.shapes import misfit
from ...module_utils._gpufabric.snapshot.take import Snapshot

_AGAIN = "Take it again with the snapshot playbook."


def load_snapshot(path: str) -> Snapshot:
    try:
        document = from_document(read_file(path), path)
    except OSError as error:
        raise InputError(f"The snapshot {path} cannot be read: {error.strerror}. Correct rdma_snapshot.") from error
    except InputError as error:
        raise InputError(f"{error} {_AGAIN}") from error
    snapshot = cast(Snapshot, document)
    if not isinstance(snapshot.get("facts"), dict) or not isinstance(snapshot.get("variables"), dict):
        raise InputError(f"{path} is no snapshot; it may be a plan or a report. {_AGAIN}")
    facts = snapshot["facts"]
    damage = misfit(facts, Facts) or next(_dangling(facts), None) or next(_malformed(facts), None)
    if damage:
        raise InputError(f"The snapshot {path} is damaged: it has no usable `{damage}`. {_AGAIN}")
    return snapshot


def _dangling(facts: Facts) -> Iterator[str]:
    """Yield what one part of the facts names, and another lacks."""
    addresses = [gpu["pci"] for gpu in facts["gpus"]] + [device["pci"] for device in facts["devices"] if device["pci"]]
    addresses += [parent for function in facts["pci"].values() for parent in function["parents"]]
    yield from (f"pci.{address}" for address in addresses if address not in facts["pci"])
    yield from (f"netdevs.{name}" for name in facts["default_route"] if name not in facts["netdevs"])


def _malformed(facts: Facts) -> Iterator[str]:
    for number, device in enumerate(facts["devices"]):
        if not _all_read(ipaddress.IPv6Address, [gid["gid"] for port in device["ports"] for gid in port["gids"]]):
            yield f"devices.{number}.ports.gids"
    for name, netdev in facts["netdevs"].items():
        if not _all_read(ipaddress.ip_interface, netdev["addresses"]):
            yield f"netdevs.{name}.addresses"
        if not _all_read(ipaddress.ip_network, netdev["networks"]):
            yield f"netdevs.{name}.networks"
    for path, file in facts["files"].items():
        if not _all_read(lambda mode: int(mode, 8), [file["mode"] or "0"]):
            yield f"files.{path}.mode"
    for address, function in facts["pci"].items():
        if len(function.get("subsystem", [None, None])) != 2:
            yield f"pci.{address}.subsystem"


def _all_read(read: Callable[[str], object], texts: list[str]) -> bool:
    try:
        for text in texts:
            read(text)
    except ValueError:
        return False
    return True
