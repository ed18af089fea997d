"""What `ibstat` would show for each rail."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import listed
from ..fabric.plan import Plan
from ..fabric.ports import ETHERNET, Port
from ..fabric.record import lent_finding
from ..findings import Finding, finding

_ROCE_HEADERS = 96  # the most that the kernel sets aside from a netdev's MTU
_ROCE_MTUS = (4096, 2048, 1024, 512, 256)


def roce_mtu(port: Port) -> int | None:
    if port.link_layer != ETHERNET or port.mtu is None:
        return None
    return next((mtu for mtu in _ROCE_MTUS if mtu + _ROCE_HEADERS <= port.mtu), None)


def check_links(plan: Plan) -> Iterator[Finding]:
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
            yield finding(
                "rate_low", port.name, message, "Reseat or replace the cable, and check the switch port's speed."
            )
        if (roce_mtu(port) or largest) < largest:
            message = f"Its RoCE MTU is {roce_mtu(port)} ({port.netdev} has MTU {port.mtu}) among rails at {largest}."
            yield finding("mtu_mismatch", port.name, message, "Give every rail the same MTU.")
        if port.errors:
            counts = listed(f"{name} {count}" for name, count in port.errors.items())
            remedy = "If the counters keep rising, clean or replace the cable. `perfquery -R` resets them."
            yield finding("link_errors", port.name, f"Its error counters are not zero: {counts}.", remedy)


def _inactive(port: Port, plan: Plan) -> Finding:
    shown = f"{port.state or 'unknown'}/{port.physical_state or 'unknown'}"
    if port.state in ("INIT", "ARMED"):
        message = f"The link is up, but no subnet manager has configured the port ({shown})."
        remedy = "Start a subnet manager (opensm, or the switch's own), and check it with `sminfo`."
        return finding("port_initializing", port.name, message, remedy)
    if port.state == "DOWN" and _is_uncabled(port, plan):
        message = f"It is {shown}, has no address, was never seen up, and a port beside it is up: taken as uncabled."
        return finding("port_uncabled", port.name, message, "If it should be up, set rdma_expected_rails.")
    remedy = "Check the cable and the switch port"
    if port.link_layer == ETHERNET and port.netdev:
        remedy += f", and that {port.netdev} is up"
    return finding("port_down", port.name, f"It is {shown}, not ACTIVE/LinkUp, so jobs run without it.", f"{remedy}.")


def _is_uncabled(port: Port, plan: Plan) -> bool:
    if port.has_address or plan.record.saw_up(port) or plan.settings.rdma_expected_rails:
        return False
    up = [other for other in plan.rails if other.has_link]
    if any(other.card == port.card for other in up):
        return True
    # Where two GPUs share a switch, one rail that is up does not excuse the other.
    beside = [other for other in up if other.near_gpus & port.near_gpus]
    return bool(beside) and len(beside) >= len(port.near_gpus)
