"""Which ports are the compute fabric. Decided by what a device is and where it sits, never by its name."""

from __future__ import annotations

import ipaddress
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Callable

from ..common import counted, listed
from ..findings import Finding, NoSafePlanError, finding
from ..hardware import ETHERNET, INFINIBAND
from ..settings.variables import Settings
from .ports import Port, names
from .record import Record

NAME_THE_FABRIC = "Name the fabric with rdma_fabric_subnets, rdma_nic_model, rdma_exclude or nccl_ib_hca."


@dataclass
class Selection:
    ports: list[Port]
    left_out: dict[Port, str] = field(default_factory=dict)
    reason: str = ""
    findings: list[Finding] = field(default_factory=list)

    @property
    def rails(self) -> list[Port]:
        return [port for port in self.ports if port not in self.left_out]

    def drop(self, test: Callable[[Port], object], reason: str) -> list[Port]:
        dropped = [port for port in self.rails if test(port)]
        self.left_out.update(dict.fromkeys(dropped, reason))
        return dropped

    def doubt(self, ports: Iterable[Port], message: str, remedy: str = NAME_THE_FABRIC) -> None:
        self.findings.append(finding("hca_ambiguous", names(ports), message, remedy))


def select(selection: Selection, gpus: list[str], settings: Settings, record: Record) -> None:
    """Narrow the selection to the rails. On NoSafePlanError it still tells how far it came."""
    _drop_non_fabric(selection)
    _choose_functions(selection, record)
    _apply_declarations(selection, settings)
    _keep_to_record(selection, record)
    _drop_management(selection, record)
    if not selection.rails:
        reasons = "; ".join(f"{port.name} {reason}" for port, reason in selection.left_out.items())
        remedy = "Check rdma_nic_model, rdma_exclude and rdma_fabric_subnets against this host."
        raise NoSafePlanError(finding("no_rdma_device", "host", f"No port can be a rail: {reasons}.", remedy))
    _keep_best_group(selection, len(gpus), record)
    _note_doubts(selection, settings)


def _drop_non_fabric(selection: Selection) -> None:
    # Only some of a slot's functions carry the marker.
    slots = {port.card for port in selection.ports if port.manages_nvswitch}
    selection.drop(lambda port: port.card in slots, "manages the NVSwitches")
    for port in selection.drop(lambda port: port.link_layer is None, "has a link layer that cannot be read"):
        message = "Its link layer cannot be read, so it is left out even if it is a rail."
        selection.findings.append(finding("unreadable", port.name, message, "Look for the device's errors in `dmesg`."))
    selection.drop(lambda port: port.link_layer not in (INFINIBAND, ETHERNET), "is neither InfiniBand nor Ethernet")
    selection.drop(lambda port: port.is_iwarp, "speaks iWARP, not RoCE")
    selection.drop(lambda port: port.is_representor, "is a switchdev representor")


def _choose_functions(selection: Selection, record: Record) -> None:
    """Choose between each NIC's physical function and its virtual ones.

    A NIC's own function is the rail, unless a virtual one has the address in its place, as on multi-plane hosts.
    """
    in_use = {
        port.pci for port in selection.rails if not port.has_local_parent and (port.has_address or record.knows(port))
    }
    addressed_functions = [
        port
        for port in selection.rails
        if port.link_layer == ETHERNET
        and port.physical_function not in (None, *in_use)
        and (port.has_address or record.knows(port))
    ]
    cards = {str(port.physical_function).rpartition(".")[0] for port in addressed_functions}
    selection.drop(
        lambda port: port.has_local_parent and port not in addressed_functions,
        "is a virtual function of a NIC on this host",
    )
    selection.drop(
        lambda port: port.card in cards and not port.has_local_parent and port.pci not in in_use,
        "has no address, while its virtual function has",
    )


def _apply_declarations(selection: Selection, settings: Settings) -> None:
    selection.drop(lambda port: any(map(port.answers_to, settings.rdma_exclude)), "is in rdma_exclude")

    family, layer, __ = settings.nic_choice
    # A profile that is named just `ib` or `roce` also selects the ports of that link layer.
    layer = layer or {"ib": INFINIBAND, "roce": ETHERNET}.get(settings.rdma_nic_model)
    not_model = f"is not a {settings.rdma_nic_model} port (rdma_nic_model)"
    if layer:
        selection.drop(lambda port: port.link_layer != layer, not_model)
    if family:
        selection.drop(lambda port: not port.model or family not in port.model.families.split(), not_model)

    if settings.rdma_fabric_subnets:
        selection.drop(
            lambda port: (port.addresses or port.networks) and not _in_subnets(port, settings),
            "has no address in rdma_fabric_subnets",
        )
        declared = {_model_and_layer(port) for port in selection.rails if _in_subnets(port, settings)}
        if declared:
            selection.drop(
                lambda port: _model_and_layer(port) not in declared, "is unlike the ports in rdma_fabric_subnets"
            )

    addressed = {_model_and_layer(port) for port in selection.rails if port.has_address}
    selection.drop(
        lambda port: port.addresses and not port.has_address and _model_and_layer(port) in addressed,
        "has only a 169.254/16 address, while ports of the same model have routable ones",
    )


def _in_subnets(port: Port, settings: Settings) -> bool:
    subnets = [ipaddress.ip_network(subnet) for subnet in settings.rdma_fabric_subnets]
    # IP over InfiniBand puts no address in the GID table, so there the routes tell.
    own = [ipaddress.ip_network(address) for address in port.addresses] or port.networks
    return any(subnet.version == network.version and subnet.overlaps(network) for subnet in subnets for network in own)


def _keep_to_record(selection: Selection, record: Record) -> None:
    """Keep the recorded rails, so that a fault does not change the choice."""
    selection.drop(lambda port: port in record.changed.values(), "has another link layer than was recorded")
    if (record.lacks_gpus or record.changed) and any(map(record.knows, selection.rails)):
        selection.drop(lambda port: not record.knows(port), "is no recorded rail, while recorded hardware is missing")


def _is_cabled(port: Port, record: Record) -> bool:
    return port.has_link or port.has_address or record.knows(port)


def _drop_management(selection: Selection, record: Record) -> None:
    candidates = selection.rails
    if not any(_is_cabled(port, record) for port in candidates if not port.has_default_route):
        return
    near_cards = {(_model_and_layer(port), port.card) for port in candidates if port.near_gpus}
    near_kinds = Counter(kind for kind, __ in near_cards)
    selection.drop(
        lambda port: port.has_default_route and not (port.near_gpus and near_kinds[_model_and_layer(port)] > 1),
        "carries the default route, so it is management",
    )


def _model_and_layer(port: Port) -> tuple[object, ...]:
    return (port.link_layer, port.ids)


def _capacity(group: list[Port]) -> float:
    """Return one card's PCIe capacity. A port's rate is no guide: a down port misreports it."""
    links = [port.max_link for port in group if port.max_link]
    return max((link["speed"] * link["width"] for link in links), default=0.0)


def _keep_best_group(selection: Selection, gpus: int, record: Record) -> None:
    groups: dict[tuple[object, ...], list[Port]] = {}
    # In order of place, so that no tie is ever settled by a name.
    for port in sorted(selection.rails, key=lambda port: (port.location, port.number)):
        groups.setdefault(_model_and_layer(port), []).append(port)
    capacities_known = all(map(_capacity, groups.values()))

    def rank(group: list[Port]) -> tuple[float, ...]:
        members = [port for port in group if port.near_gpus] or group
        cards = len({port.card for port in members})
        return (
            len({gpu for port in members for gpu in port.near_gpus}),
            _capacity(members) if capacities_known else 0,
            min(len(members), gpus or len(members)),
            min(cards, gpus or cards),
            bool(gpus) and len(members) % gpus == 0,
            # Still here only if it is the one cabled port, or a rail in its own right.
            any(port.has_default_route for port in members),
            any(map(record.knows, members)),
        )

    top = max(map(rank, groups.values()))
    leaders = [group for group in groups.values() if rank(group) == top]
    rivals = [port for group in leaders for port in group]
    kinds = " and ".join(group[0].kind for group in leaders)
    if len({port.link_layer for port in rivals}) > 1:
        message = f"The {kinds} ports fit the GPUs equally well, and NCCL cannot mix link layers."
        selection.doubt(rivals, message)
        raise NoSafePlanError(finding("no_safe_plan", names(rivals), message, NAME_THE_FABRIC))
    best = leaders[0]
    if len(leaders) > 1:
        selection.doubt(rivals, f"The {kinds} ports fit the GPUs equally well; the {best[0].kind} ports were taken.")

    near = any(port.near_gpus for port in best)
    why = "are near more GPUs" if near else "have more PCIe capacity or fit the GPU count better"
    for port in selection.drop(lambda port: port not in best, f"loses to the {best[0].kind} ports, which {why}"):
        if None in port.ids and None not in best[0].ids and port.link_layer == best[0].link_layer and port.pci:
            message = "Its PCI ids cannot be read, so it is left out even if it is a rail."
            selection.findings.append(finding("unreadable", port.name, message, "Check the card with `lspci`."))
    if near and not record.lacks_gpus:
        selection.drop(
            lambda port: not port.near_gpus, "shares no PCIe switch with a GPU, while ports of the same model do"
        )
    what = counted(len(selection.rails), f"{best[0].kind} port")
    selection.reason = f"{what}, on a PCIe switch with a GPU" if near else f"{what}, the best fit with none near a GPU"


def _note_doubts(selection: Selection, settings: Settings) -> None:
    rails = selection.rails
    shared = [port for port in rails if port.has_default_route and not port.near_gpus]
    if not shared and all(port.has_default_route for port in rails):
        shared = rails
    if shared and not settings.rdma_fabric_subnets:
        message = "It carries the default route and no other port is cabled, so jobs will share the management link."
        selection.doubt(shared, message, "Cable a fabric port, or confirm this one with nccl_ib_hca.")

    hidden = [port for port in rails if port.link_layer == INFINIBAND and port.manages_nvswitch is None]
    cards = Counter(port.card for port in hidden)
    suspects = [port for port in hidden if cards[port.card] > 2]
    if suspects:
        message = "Their VPD cannot be read, and so many functions on one slot look like NVSwitch management."
        selection.doubt(suspects, message, "Run as root, or leave them out with rdma_exclude.")

    if settings.rdma_fabric_subnets or settings.rdma_expected_rails:
        return
    switches = Counter(port.near_gpus for port in rails if port.near_gpus)
    load = {gpus: count / len(gpus) for gpus, count in switches.items()}
    usual = Counter(sorted(load.values())).most_common(1)[0][0] if load else 0
    crowded = [port for port in rails if load.get(port.near_gpus, 0) > usual]
    if crowded:
        selection.doubt(
            crowded, "These share a switch that has more rails for each GPU than the rest; one may be storage."
        )

    # Rails in a subnet each still come from one address block.
    blocks = [{(gid.address.version, gid.address.packed[0]) for gid in port.gids if gid.routable} for port in rails]
    addressed = [block for block in blocks if block]
    if addressed and not set.intersection(*addressed) and len(switches) < len(rails):
        addresses = listed(f"{port.name} has {port.addresses[0]}" for port in rails if port.addresses)
        selection.doubt(rails, f"The ports are on unrelated networks ({addresses}); not all may be fabric.")
