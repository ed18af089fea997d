"""A host in brief, for its report and for comparing it with others."""

from __future__ import annotations

from typing import TypedDict

from ..fabric.plan import Plan
from ..facts import Facts
from ..state.devices import has_only_other_gpus
from ..state.stack import gpudirect
from .links import roce_mtu

_NO_SOCKET = -1
_NO_SWITCH = "~"  # sorts after every address


class RailSummary(TypedDict):
    name: str
    pci: str | None
    kind: str
    state: str | None
    physical_state: str | None
    link_layer: str | None
    rate: float | None
    mtu: int | None
    firmware: str | None
    gid_index: int | None


class BranchPort(TypedDict):
    name: str
    kind: str
    rail: bool


class Branch(TypedDict):
    """The devices under one root port's switch, or those that hang on a socket directly."""

    socket: int | None
    switch: bool
    gpus: list[str]
    ports: list[BranchPort]


class Summary(TypedDict):
    gpus: list[str]
    driver: str | None
    ofed: str | None
    gpudirect: str | None
    hca: str | None
    layout: list[Branch]
    rails: list[RailSummary]


def summarise(facts: Facts, plan: Plan) -> Summary:
    firmware = {device["name"]: device["firmware"] for device in facts["devices"]}
    return {
        "gpus": [gpu["model"] for gpu in facts["gpus"]],
        "driver": facts["driver"]["loaded_version"] or facts["driver"]["installed_version"],
        "ofed": facts["ofed"]["version"],
        "gpudirect": None if has_only_other_gpus(facts) else gpudirect(facts, plan.settings),
        "hca": plan.hca,
        "layout": _layout(facts, plan),
        "rails": [
            {
                "name": port.name,
                "pci": port.pci,
                "kind": port.kind,
                "state": port.state,
                "physical_state": port.physical_state,
                "link_layer": port.link_layer,
                "rate": port.rate,
                "mtu": roce_mtu(port),
                "firmware": firmware[port.device],
                "gid_index": plan.gids.targets[port].index if port in plan.gids.targets else None,
            }
            for port in plan.rails
        ],
    }


def _layout(facts: Facts, plan: Plan) -> list[Branch]:
    branches: dict[tuple[int, str], Branch] = {}

    def branch_of(address: str | None) -> Branch:
        socket, function = plan.topology.socket(address), facts["pci"].get(address or "")
        parents = function["parents"] if function else []
        switch = parents[1] if len(parents) > 2 else _NO_SWITCH
        place = (_NO_SOCKET if socket is None else socket, switch)
        return branches.setdefault(place, {"socket": socket, "switch": switch != _NO_SWITCH, "gpus": [], "ports": []})

    for gpu in facts["gpus"]:
        branch_of(gpu["pci"])["gpus"].append(gpu["model"])
    for port in plan.ports:
        branch_of(port.pci)["ports"].append({"name": port.name, "kind": port.kind, "rail": port in plan.rails})
    return [branches[place] for place in sorted(branches)]
