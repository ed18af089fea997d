"""Whether the board gives the GPUs and NICs what they need: memory, clock speed, cooling and NVSwitches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from .. import hardware
from ..common import listed
from ..fabric.plan import FabricPlan
from ..facts import Facts
from ..findings import Finding, finding
from ..state import devices

_GPUS_ON_A_BOARD = 8


def check_board(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    yield from _check_sockets(facts, plan)
    yield from _check_nvswitches(facts)
    for port in plan.rails:
        if port.pci and facts["pci"][port.pci].get("overheated"):
            message = "Its card has reached its critical temperature, at which it slows down or shuts off."
            yield finding("nic_overheated", port.name, message, "Check the host's fans and airflow, and the optics.")


def _check_sockets(facts: Facts, plan: FabricPlan) -> Iterator[Finding]:
    """Report a socket without memory.

    One NUMA node may well have no memory, as long as another on its socket has.
    """
    memory = defaultdict(list)
    for node in facts["numa_nodes"].values():
        memory[node["socket"]].append(node.get("memory_mib"))
    in_use = {plan.topology.socket(address) for address in (*plan.topology.gpus, *plan.rail_addresses)} - {None}
    for socket, sizes in memory.items():
        if socket in in_use and set(sizes) == {0}:
            message = "This socket has no memory, so every buffer of its GPUs and NICs lies on another socket."
            remedy = "Look for failed or missing DIMMs in the BMC's log, and with `dmidecode -t memory`."
            yield finding("socket_without_memory", f"socket {socket}", message, remedy)
    if held := [number for number, node in facts["numa_nodes"].items() if node.get("held_at_lowest_clock")]:
        message = f"The CPUs of NUMA node {listed(held)} are held at their lowest clock, and they drive NCCL's traffic."
        remedy = (
            "Run `cpupower frequency-set -g performance`, lift scaling_max_freq, and check the BIOS's power profile."
        )
        yield finding("cpu_slowed", "host", message, remedy)


def _check_nvswitches(facts: Facts) -> Iterator[Finding]:
    switches = {address: facts["pci"][address] for address in devices.nvswitches(facts)}
    expected = max(
        (hardware.NVSWITCHES_ON_A_BOARD.get(each["device"] or "", 0) for each in switches.values()), default=0
    )
    if len(switches) < expected and len(devices.nvidia_gpus(facts)) >= _GPUS_ON_A_BOARD:
        message = f"Only {len(switches)} of the board's {expected} NVSwitches are on the PCI bus."
        yield finding(
            "nvswitch_missing", "host", message, "Look for the others with `lspci`, and power-cycle the host."
        )
    driver_has_others = any(each.get("driver") in ("nvidia", "nvidia-nvswitch") for each in facts["pci"].values())
    for address, switch in switches.items():
        owner = switch.get("driver")
        if switch.get("is_dead") or (not (owner or "").startswith("nvidia") and (owner or driver_has_others)):
            state = "has fallen off the bus" if switch.get("is_dead") else f"is bound to {owner or 'no driver'}"
            message = f"This NVSwitch {state}, so fabric manager cannot use it."
            yield finding("nvswitch_missing", address, message, "Read `dmesg`, give it to NVIDIA's driver, and reboot.")
