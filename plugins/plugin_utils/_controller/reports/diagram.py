"""A picture of a host's sockets, PCIe switches, GPUs and NICs."""

from __future__ import annotations

from itertools import groupby

from ....module_utils._gpufabric.checks.summary import Branch, BranchPort
from .markup import Markup, tag


def shape_of(branches: list[Branch]) -> str:
    """A key that is the same for hosts that differ only in the names of their devices."""
    return str([{**branch, "ports": [(port["kind"], port["rail"]) for port in branch["ports"]]} for branch in branches])


def picture(branches: list[Branch]) -> Markup:
    sockets = []
    for socket, own in groupby(branches, lambda branch: branch["socket"]):
        title = tag("b", "Socket" if socket is None else f"Socket {socket}")
        sockets.append(tag("div", title, tag("div", [_branch(branch) for branch in own]), class_="socket"))
    return tag("div", sockets, class_="shape")


def _branch(branch: Branch) -> Markup:
    title, kind = ("PCIe switch", "branch switch") if branch["switch"] else ("Direct", "branch")
    gpus = [tag("span", model, class_="gpu") for model in branch["gpus"]]
    return tag("div", tag("small", title), gpus, map(_port, branch["ports"]), class_=kind)


def _port(port: BranchPort) -> Markup:
    if port["rail"]:
        return tag("span", f"◆ {port['name']}", class_="rail", title=port["kind"])
    return tag("span", port["name"], class_="nic", title=port["kind"])
