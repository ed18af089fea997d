"""What `ibstat` would show for each rail."""

from __future__ import annotations

from collections.abc import Iterator

from ..fabric.plan import FabricPlan
from ..fabric.ports import Port, names
from ..fabric.record import lent_finding
from ..fabric.topology import gigabits
from ..findings import Finding, finding
from ..hardware import ETHERNET

_ROCE_HEADERS = 96  # the most that the kernel sets aside from a netdev's MTU
_ROCE_MTUS = (4096, 2048, 1024, 512, 256)
_SMALL_MTU = 1024  # what Ethernet's default of 1500 leaves
_CHECK_SPEED = "Reseat or replace the cable, and check the switch port's speed."


def roce_mtu(port: Port) -> int | None:
    if port.link_layer != ETHERNET or port.mtu is None:
        return None
    return next((mtu for mtu in _ROCE_MTUS if mtu + _ROCE_HEADERS <= port.mtu), None)


def check_links(plan: FabricPlan) -> Iterator[Finding]:
    active = [port for port in plan.rails if port.is_active]
    fastest = max((port.rate or 0 for port in active), default=0)
    largest = max((roce_mtu(port) or 0 for port in active), default=0)
    for port in plan.rails:
        if not port.is_active:
            yield _inactive(port, plan)
            continue
        if port.is_lent:
            yield lent_finding(port.name)
        if port.rate is None:
            yield finding("unreadable", port.name, "Its rate cannot be read.", "Check the port with `ibstat`.")
        elif port.rate < fastest:
            message = (
                f"It runs at {port.rate:g} Gb/s among rails at {fastest:g}, and a collective waits for the slowest."
            )
            yield finding("rate_low", port.name, message, _CHECK_SPEED)
        if (roce_mtu(port) or largest) < largest:
            message = f"Its RoCE MTU is {roce_mtu(port)} ({port.netdev} has MTU {port.mtu}) among rails at {largest}."
            yield finding("mtu_mismatch", port.name, message, "Give every rail the same MTU.")
    yield from _check_rates(active, plan)
    if 0 < largest <= _SMALL_MTU:
        message = f"Every rail's RoCE MTU is {largest} or less, where the NICs can do 4096."
        yield finding("mtu_low", names(active), message, "Give the rails and their switches an MTU of 4200 or more.")


def _check_rates(active: list[Port], plan: FabricPlan) -> Iterator[Finding]:
    """Report low rates that a comparison between rails would miss, as when every rail is slow."""
    expected = plan.settings.rdma_expected_rate
    fastest = max((port.rate or 0 for port in active), default=0)
    if expected and fastest < expected:
        for port in active:
            if port.rate == fastest:
                message = f"It runs at {fastest:g} Gb/s, and rdma_expected_rate is {expected:g}."
                yield finding("rate_low", port.name, message, _CHECK_SPEED)
    if not expected and active and all(_is_far_below_its_card(port, plan) for port in active):
        message = f"No rail runs above {fastest:g} Gb/s, which is a small part of what the cards are built for."
        remedy = "Check the cables and the switch ports' speed. If that rate is meant, set rdma_expected_rate."
        yield finding("rate_unusual", names(active), message, remedy)


def _is_far_below_its_card(port: Port, plan: FabricPlan) -> bool:
    """Return whether a rail's rate is a small part of what its card is built for.

    One NIC model is sold at many rates, but with a PCIe link that suits the sum of its ports.
    """
    if port.max_link is None or port.rate is None:
        return False
    ports = sum(other.card == port.card for other in plan.ports)
    return port.rate * ports < gigabits(port.max_link) / 8


def _inactive(port: Port, plan: FabricPlan) -> Finding:
    shown = f"{port.state or 'unknown'}/{port.physical_state or 'unknown'}"
    if port.state in ("INIT", "ARMED"):
        message = f"The link is up, but no subnet manager has configured the port ({shown})."
        remedy = "Run `ansible-playbook gpufabric.rdma.infiniband`, or start the switch's own subnet manager."
        return finding("port_initializing", port.name, message, remedy)
    if plan.is_uncabled(port):
        message = f"It is {shown}, has no address, was never seen up, and a port beside it is up: taken as uncabled."
        return finding("port_uncabled", port.name, message, "If it should be up, set rdma_expected_rails.")
    remedy = "Check the cable and the switch port"
    if port.link_layer == ETHERNET and port.netdev:
        remedy += f", and that {port.netdev} is up"
    return finding("port_down", port.name, f"It is {shown}, not ACTIVE/LinkUp, so jobs run without it.", f"{remedy}.")
