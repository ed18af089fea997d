"""Answers to small questions about a host's facts, such as the text of one file."""

from __future__ import annotations

import hashlib
import stat

from .facts import Facts, RdmaDevice


def text_of(facts: Facts, path: str) -> str:
    """Return a file's text, which is empty if the file is missing or could not be read."""
    file = facts["files"].get(path)
    return (file.get("text") or "") if file else ""


def exact_text(facts: Facts, path: str) -> str | None:
    """Return a file's text, if writing that back would give the same bytes. One that is missing is empty."""
    if path not in facts["files"]:
        return ""
    file = facts["files"][path]
    text = file.get("text")
    if text is None or file["sha256"] not in (None, hashlib.sha256(text.encode(errors="replace")).hexdigest()):
        return None
    return text


def public_text(facts: Facts, path: str) -> str | None:
    """Return that of a file which every user may read, and so may be copied into a container."""
    file = facts["files"].get(path)
    return file.get("text") if file and int(file["mode"] or "0", 8) & stat.S_IROTH else None


def is_current(facts: Facts, path: str, content: bytes, mode: str) -> bool:
    file = facts["files"].get(path)
    return file is not None and file["sha256"] == hashlib.sha256(content).hexdigest() and file["mode"] == mode


def is_our_file(facts: Facts, path: str) -> bool:
    return path in facts["files"] and facts["files"][path]["ours"]


def is_bound(facts: Facts, address: str | None) -> bool:
    """Return whether a driver of this host has the PCI function, and it is not passed to a VM."""
    function = facts["pci"].get(address or "")
    return function is not None and function.get("driver") not in (None, "vfio-pci")


def is_vrf(facts: Facts, name: str | None) -> bool:
    netdev = facts["netdevs"].get(name or "")
    return netdev is not None and netdev["kind"] == "vrf"


def started_before(facts: Facts, service: str, path: str) -> bool:
    """Return whether the service runs, and has not been restarted since the file last changed."""
    running, file = facts["services"].get(service), facts["files"].get(path)
    return bool(running and file and running.get("started_at", float("inf")) < file.get("changed_at", 0))


def physical_devices(facts: Facts) -> list[RdmaDevice]:
    """Return the RDMA devices on the PCI bus, without the VFs and subfunctions of cards that the host has."""
    return [
        device
        for device in facts["devices"]
        if device["pci"] and not (device["subfunction"] or facts["pci"][device["pci"]].get("physical_function"))
    ]
