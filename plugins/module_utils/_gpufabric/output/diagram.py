"""A host's sockets, switches, GPUs and NICs: as data in its report, and as a picture."""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby

from ..common import Data
from ..fabric.plan import Plan
from .markup import Markup, tag


def layout(facts: Data, plan: Plan) -> list[Data]:
    """The devices under each root port's switch, and those that hang on a socket directly."""
    groups: dict[tuple[int, str], Data] = defaultdict(lambda: {"gpus": [], "ports": []})

    def group(address: str | None) -> Data:
        node, parents = plan.topology.numa_node(address), facts["pci"].get(address, {}).get("parents", [])
        socket = facts["numa_nodes"].get(str(node), {}).get("socket")
        return groups[socket if socket is not None else -1, parents[1] if len(parents) > 2 else "~"]

    for gpu in facts["gpus"]:
        group(gpu["pci"])["gpus"].append(gpu["model"] or "GPU")
    for port in plan.ports:
        group(port.pci)["ports"].append({"name": port.name, "kind": port.kind, "rail": port in plan.rails})
    return [
        {"socket": None if socket < 0 else socket, "switch": switch != "~", **devices}
        for (socket, switch), devices in sorted(groups.items())
    ]


def shape_of(groups: list[Data]) -> str:
    """The same for hosts that differ only in the names of their devices."""
    return str([{**group, "ports": [(port["kind"], port["rail"]) for port in group["ports"]]} for group in groups])


def picture(groups: list[Data]) -> Markup:
    sockets = groupby(groups, lambda group: group["socket"])
    return tag(
        "div",
        (
            tag(
                "div",
                tag("b", "Socket" if socket is None else f"Socket {socket}"),
                tag("div", map(_branch, own)),
                class_="socket",
            )
            for socket, own in sockets
        ),
        class_="shape",
    )


def _branch(group: Data) -> Markup:
    return tag(
        "div",
        tag("small", "PCIe switch" if group["switch"] else "Direct"),
        (tag("span", model, class_="gpu") for model in group["gpus"]),
        (
            tag(
                "span",
                ("◆ " if port["rail"] else "") + port["name"],
                class_="rail" if port["rail"] else "nic",
                title=port["kind"],
            )
            for port in group["ports"]
        ),
        class_="branch switch" if group["switch"] else "branch",
    )
