"""The driver's options that let a GPU ring a NIC's doorbell itself."""

from __future__ import annotations

from ..facts import Facts

STREAM_OPERATIONS = "EnableStreamMemOPs"
REGISTRY = "RegistryDwords"
PEER_MAPPING = "PeerMappingOverride=1"


def has_peer_mapping(registry: str) -> bool:
    return PEER_MAPPING in (entry.strip() for entry in registry.split(";"))


def is_in_effect(facts: Facts) -> bool | None:
    """Return whether the driver runs with IBGDA's options, or None if it is not loaded or does not tell."""
    running = facts.get("driver_parameters", {})
    if not {STREAM_OPERATIONS, REGISTRY} <= running.keys():
        return None
    return running[STREAM_OPERATIONS] == "1" and has_peer_mapping(running[REGISTRY])
