"""Readers of nvidia-smi's output."""

from __future__ import annotations

import re
from xml.etree import ElementTree

from .facts import GpuHealth, GpuIdentity

_ABSENT = ("", "N/A", "Not Supported")
_ERROR = re.compile(r"error|ERR!|GPU is lost|requires reset|insufficient permissions", re.IGNORECASE)
_JUDGED = ("ecc_errors/volatile", "remapped_rows", "retired_pages", "gpu_recovery_action")
# By nvidia-smi's name under `ecc_errors`: what the flag means, and whether only a replacement helps.
BAD_FLAGS = {
    "sram_threshold_exceeded": ("its SRAM has had more errors than the field diagnostic allows", True),
    "unrepairable_memory": ("it has memory that cannot be repaired", True),
    "channel_repair_pending": ("a memory channel awaits repair by a reset", False),
    "tpc_repair_pending": ("a processing cluster awaits repair by a reset", False),
}
_SLOWDOWNS = {"hw_thermal_slowdown": "heat", "hw_power_brake_slowdown": "the power brake"}


def parse_query(xml: str, nvlinks: str) -> dict[str, GpuHealth]:
    """Return each GPU's health by PCI address, from `-q -x` and `nvlink -s`. Raises ValueError if the first is not XML.

    XML, because a query by fields fails whole on a driver that lacks one of them.
    """
    try:
        log = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from error
    links = _nvlink_states(nvlinks)
    return {
        _address(gpu.get("id", "")): _health(gpu, links.get(gpu.findtext("uuid", ""), []))
        for gpu in log.iterfind("gpu")
    }


def parse_identities(xml: str) -> dict[str, GpuIdentity]:
    """Return each GPU's identity by PCI address, from the output of `-q -x`. It is empty if that is not XML."""
    try:
        log = ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return {}

    def value(gpu: ElementTree.Element, *paths: str) -> str | None:
        texts = (gpu.findtext(path, "").strip() for path in paths)
        return next((text for text in texts if text and not text.startswith(("N/A", "["))), None)

    return {
        _address(gpu.get("id", "")): {
            "serial": value(gpu, "serial"),
            "part_number": value(gpu, "board_part_number"),
            "firmware": value(gpu, "vbios_version"),
            "position": value(gpu, "platformInfo/module_id", "gpu_module_id"),
        }
        for gpu in log.iterfind("gpu")
    }


def count_nvlinks(text: str) -> dict[str, tuple[int, int]]:
    """Return, by a GPU's UUID, how many of its links are up and how many are down."""
    return {uuid: _up_and_down(states) for uuid, states in _nvlink_states(text).items()}


def _nvlink_states(text: str) -> dict[str, list[str]]:
    return {
        uuid[1]: re.findall(r"^\s*Link [0-9]+: (.*)", section, re.MULTILINE)
        for section in re.split(r"^GPU [0-9]+: ", text, flags=re.MULTILINE)[1:]
        if (uuid := re.search(r"\(UUID: ([^)]+)\)", section))
    }


def _up_and_down(states: list[str]) -> tuple[int, int]:
    up = sum("GB/s" in state for state in states)
    return up, len(states) - up


def _power_share(gpu: ElementTree.Element) -> float | None:
    limit, default = (
        re.match(r"[0-9]{1,5}", gpu.findtext(f"gpu_power_readings/{name}_power_limit", ""))
        for name in ("current", "default")
    )
    return int(limit[0]) / int(default[0]) if limit and default and int(default[0]) else None


def _address(bus_id: str) -> str:
    domain, __, rest = bus_id.lower().partition(":")
    return f"{domain.lstrip('0').zfill(4)}:{rest}"


def _health(gpu: ElementTree.Element, links: list[str]) -> GpuHealth:
    up, down = _up_and_down(links)
    pending = ("remapped_rows/remapped_row_pending", "retired_pages/pending_retirement")
    return {
        "name": gpu.findtext("product_name", ""),
        "unreadable": [name for path in _JUDGED for name, text in _values(gpu, path).items() if _ERROR.search(text)],
        "recovery_action": _recovery_action(gpu),
        "remap_pending": _is_yes(gpu, *pending),
        "remap_failed": _is_yes(gpu, "remapped_rows/remapped_row_failure"),
        "uncorrected_ecc": _uncorrected_ecc(gpu),
        "flags": [name for name, text in _values(gpu, "ecc_errors").items() if name in BAD_FLAGS and text == "Yes"],
        "slowdowns": [cause for reason, cause in _SLOWDOWNS.items() if _is_slowed(gpu, reason)],
        "fabric": _values(gpu, "fabric", leave_out=("cliqueId", "clusterUuid")),
        "nvlinks_up": up,
        "nvlinks_down": down,
        "nvlink_speeds": sorted({float(speed) for speed in re.findall(r"([0-9]+(?:\.[0-9]+)?) GB/s", " ".join(links))}),
        "minor": int(minor) if (minor := gpu.findtext("minor_number", "")).isdecimal() else None,
        "clique": _clique(gpu),
        "compute_mode": gpu.findtext("compute_mode"),
        "power_share": _power_share(gpu),
        "mig": gpu.findtext("mig_mode/current_mig") == "Enabled",
    }


def _clique(gpu: ElementTree.Element) -> str | None:
    """Return a GPU's NVLink clique.

    A GPU whose NVLinks end within its host has a UUID of zeros.
    """
    fabric = _values(gpu, "fabric")
    cluster = fabric.get("clusterUuid", "")
    return f"{cluster[:8]}.{fabric['cliqueId']}" if cluster.strip("0-") and "cliqueId" in fabric else None


def _values(gpu: ElementTree.Element, path: str, leave_out: tuple[str, ...] = ()) -> dict[str, str]:
    """Return the values at and under a path, by their names, without those that this GPU does not have."""
    texts = {element.tag: (element.text or "").strip() for top in gpu.iterfind(path) for element in top.iter()}
    return {name: text for name, text in texts.items() if text not in _ABSENT and name not in leave_out}


def _is_yes(gpu: ElementTree.Element, *paths: str) -> bool | None:
    answers = [gpu.findtext(path) for path in paths]
    if "Yes" in answers:
        return True
    return False if "No" in answers else None


def _recovery_action(gpu: ElementTree.Element) -> str | None:
    action = _values(gpu, "gpu_recovery_action").get("gpu_recovery_action")
    if action:
        return action
    # Older drivers.
    needs_reset = _is_yes(gpu, "gpu_reset_status/reset_required", "gpu_reset_status/drain_and_reset_recommended")
    return {True: "Reset", False: "None", None: None}[needs_reset]


def _uncorrected_ecc(gpu: ElementTree.Element) -> int | None:
    counts = [text for name, text in _values(gpu, "ecc_errors/volatile").items() if "uncorrectable" in name]
    counts.append(gpu.findtext("ecc_errors/volatile/double_bit/total", ""))  # before Turing
    numbers = [int(count) for count in counts if count.isdecimal()]
    return sum(numbers) if numbers else None


def _is_slowed(gpu: ElementTree.Element, reason: str) -> bool:
    names = (f"clocks_{kind}_reasons/clocks_{kind}_reason_{reason}" for kind in ("event", "throttle"))
    return any(gpu.findtext(name) == "Active" for name in names)
