"""From facts and settings to nccl.conf, each decision with its reason."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .. import hardware, paths
from ..common import counted, listed, natural_order, printable
from ..facts import Facts
from ..findings import Finding, NoSafePlanError, finding
from ..hardware import ETHERNET, INFINIBAND
from ..lookups import exact_text
from ..settings.nccl_keys import (
    FABRIC_KEYS,
    GDR_LEVEL,
    GID_INDEX,
    HCA,
    KNOWN,
    MAX_VALUE_BYTES,
    TOPO_FILE,
    nearest_known,
)
from ..settings.values import is_plain_name
from ..settings.variables import Settings
from . import amd, bootstrap, nccl_conf, nccl_model, override, topology_file
from .gids import GidPlan, choose_gids
from .judge import judge
from .nccl_conf import ExistingConf, Section
from .partition import partition_keys
from .ports import Port, names, read_ports
from .qos import has_lossless_class
from .record import Record, compare_with_record
from .selection import Selection, select
from .topology import Topology

_PROFILE_HCA = "mlx5"
_PROFILE_ROCE_INDEX = 3


@dataclass
class FabricPlan:
    settings: Settings
    topology: Topology
    record: Record
    selection: Selection
    existing: ExistingConf | None
    gids: GidPlan = field(default_factory=GidPlan)
    rails: list[Port] = field(default_factory=list)
    foreseen: list[Port] = field(default_factory=list)  # the rails whose GIDs are only expected
    hca: str | None = None
    conf: str | None = None  # None where no plan is safe
    topology_xml: str | None = None
    blockers: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    @property
    def ports(self) -> list[Port]:
        return self.selection.ports

    @property
    def findings(self) -> list[Finding]:
        return [*self.blockers, *self.record.findings(), *self.selection.findings, *self.gids.findings, *self.notes]

    @property
    def rail_addresses(self) -> list[str]:
        return sorted({port.pci for port in self.rails if port.pci})

    @property
    def port_names(self) -> list[str]:
        """Return the names of the rails, including those that are lent to pods."""
        placed = [(rail.location, rail.name) for rail in self.selection.rails]
        placed += [(rail.location, rail.name) for rail in self.record.lent]
        found = [name for __, name in sorted(placed)]
        # With rdma_rail_names every host must get the same list, whatever the order of its PCI addresses.
        return sorted(found, key=natural_order) if self.settings.rdma_rail_names else found

    @property
    def replaces_foreign_file(self) -> bool:
        return self.existing is not None and not self.existing.is_ours

    def judge(self, text: str | None) -> list[Finding]:
        if not (self.rails and self.hca):
            return []
        needed = [port for port in self.rails if not self.is_uncabled(port)]
        return judge(text, self.ports, self.rails, needed, self.hca, self.gids, self.settings)

    def is_uncabled(self, port: Port) -> bool:
        """Return whether a rail that is down was never meant to be up."""
        if port.state != "DOWN" or port.has_address or self.record.saw_up(port) or self.settings.rdma_expected_rails:
            return False
        up = [other for other in self.rails if other.has_link]
        if any(other.card == port.card for other in up):
            return True
        # Where two GPUs share a switch, one rail that is up does not excuse the other.
        beside = [other for other in up if other.near_gpus & port.near_gpus]
        return bool(beside) and len(beside) >= len(port.near_gpus)

    def files(self) -> dict[str, str]:
        """Return, by path, nccl.conf, the topology file that it names, and the records of the hardware."""
        if self.conf is None:
            return {}
        files = {paths.TOPOLOGY: self.topology_xml} if self.topology_xml else {}
        files[self.settings.nccl_conf_path] = self.conf
        if self.rails and (record := self.record.updated(self.rails)):
            files[paths.RAIL_RECORD] = record
        if record := self.record.updated_hardware(self.rails):
            files[paths.HARDWARE_RECORD] = record
        return files


def make_plan(facts: Facts, settings: Settings) -> FabricPlan:
    pairs = topology_file.declared_pairs(facts, settings)
    topology = Topology(facts, [pair.gpus + pair.nics for pair in pairs])
    ports = read_ports(facts, topology)
    file = facts["files"].get(settings.nccl_conf_path)
    existing = ExistingConf(file.get("text") or "") if file else None
    plan = FabricPlan(settings, topology, compare_with_record(facts, ports, settings), Selection(ports), existing)
    try:
        sections = (
            _fabric_sections(plan, facts)
            + _topology_sections(plan, facts, pairs)
            + _amd_sections(plan, facts)
            + _operator_sections(plan, facts)
        )
        _require_keepable(plan, facts)
        conf = nccl_conf.render(sections, existing or ExistingConf())
        _check_before_writing(plan, conf)
        plan.conf = conf
    except NoSafePlanError as error:
        plan.blockers = error.causes
    return plan


def _amd_sections(plan: FabricPlan, facts: Facts) -> list[Section]:
    if not amd.takes_dmabuf(facts) or amd.DMABUF_KEY in plan.settings.nccl_settings:
        return []
    return [("RCCL reaches GPU memory through DMA-BUF, as amdgpu has no peer memory", {amd.DMABUF_KEY: "1"})]


def _fabric_sections(plan: FabricPlan, facts: Facts) -> list[Section]:
    settings = plan.settings
    if any(port.ids[0] == hardware.AMAZON for port in plan.ports) and not settings.hca:
        return _efa(plan)
    if not plan.ports:
        return _profile(plan)
    _choose_rails(plan)
    _note_idle_exclusions(plan, facts)
    _check_rails(plan)
    choose_gids(plan.gids, plan.rails, set(facts["netdevs"]), settings)
    _note_link_local(plan, facts)
    plan.foreseen = [port for port in plan.rails if port.name in facts.get("foreseen_ports", ())]
    if plan.foreseen and GID_INDEX in plan.gids.keys:
        plan.gids.reason = "expected, not measured: site reads the index once the rails have their addresses"
    if any(port.bonded for port in plan.rails) and "NCCL_IB_QPS_PER_CONNECTION" not in settings.nccl_settings:
        message = "A bond spreads traffic by queue pair, and NCCL opens one for each connection, so it uses one member."
        remedy = "Set NCCL_IB_QPS_PER_CONNECTION to 2 or more in nccl_settings."
        plan.notes.append(
            finding("bond_queue_pairs", names(port for port in plan.rails if port.bonded), message, remedy)
        )
    sections = [(plan.selection.reason, {HCA: str(plan.hca)}), (plan.gids.reason, plan.gids.keys)]
    return sections + _partition_sections(plan) + _bootstrap_sections(plan, facts)


def _bootstrap_sections(plan: FabricPlan, facts: Facts) -> list[Section]:
    kept = nccl_model.parse_conf("\n".join(plan.existing.kept_lines(set()))) if plan.existing else {}
    wrong = bootstrap.unreachable_default(facts, plan.rails)
    if not wrong or bootstrap.KEY in {*kept, *plan.settings.nccl_settings} or not is_plain_name(wrong[1]):
        return []
    reason = f"left to itself, NCCL would start on {printable(wrong[0])}, which no other host can reach"
    return [(reason, {bootstrap.KEY: f"={wrong[1]}"})]


def _partition_sections(plan: FabricPlan) -> list[Section]:
    pkey = plan.settings.nccl_ib_partition
    if pkey is None:
        return []
    keys, found = partition_keys(plan.rails, pkey)
    plan.notes += found
    return [(f"where the rails hold partition 0x{pkey:04x}", keys)] if keys else []


def _note_idle_exclusions(plan: FabricPlan, facts: Facts) -> None:
    # A lost rail, or a card without a driver, is excluded by its address.
    models = {port.ids for port in plan.ports}
    cards = [address for address, each in facts["pci"].items() if (each["vendor"], each["device"]) in models]
    addresses = [*cards, *plan.record.excluded]
    known = {*addresses, *(address.partition(":")[2] for address in addresses)}
    for name in plan.settings.rdma_exclude:
        if not any(port.answers_to(name) for port in plan.ports) and name.lower() not in known:
            message = "rdma_exclude names it, and no RDMA port of this host has that name, interface or address."
            plan.notes.append(finding("exclude_unmatched", name, message, "Correct rdma_exclude for this host."))


def _note_link_local(plan: FabricPlan, facts: Facts) -> None:
    """Warn of rails that have only 169.254/16 addresses.

    Such addresses are the rule between two DGX Sparks. Elsewhere they may mean that DHCP has failed.
    """
    ports = [port for port, gid in plan.gids.targets.items() if gid.is_ipv4_link_local]
    models = [hardware.gpu_model(gpu["vendor"], gpu["device"]) for gpu in facts["gpus"]]
    is_meant = plan.settings.rdma_fabric_subnets or any(model and model.name == "GB10" for model in models)
    if ports and not is_meant:
        message = "They have only 169.254/16 addresses, which work only where no router lies between the hosts."
        remedy = "Give the rails routable addresses, or confirm these with rdma_fabric_subnets=169.254.0.0/16."
        plan.notes.append(finding("gid_link_local", names(ports), message, remedy))


def _efa(plan: FabricPlan) -> list[Section]:
    reason = "AWS EFA needs its own NCCL plugin, which chooses the devices itself, so there is no HCA list"
    plan.selection.drop(lambda __: True, "is left to the EFA plugin")
    plan.notes.append(finding("efa_plugin_needed", "host", f"{reason}.", "Install aws-ofi-nccl where jobs run."))
    return [(reason, {})]


def _profile(plan: FabricPlan) -> list[Section]:
    settings = plan.settings
    if settings.rdma_nic_model == "auto" or plan.record.rails:
        remedy = (
            "Check with `lspci` that the NICs are there, and that their RDMA driver is loaded (mlx5_ib, bnxt_re,"
            " irdma). To write a file with no hardware, as for an image, set rdma_nic_model."
        )
        raise NoSafePlanError(finding("no_rdma_device", "host", "/sys/class/infiniband lists no RDMA port.", remedy))
    plan.hca = override.checked_syntax(settings.hca or _PROFILE_HCA)
    if settings.nic_choice.link_layer != INFINIBAND:
        usual = _PROFILE_ROCE_INDEX if settings.nic_choice.link_layer == ETHERNET else None
        index = settings.gid_index if isinstance(settings.gid_index, int) else usual
        plan.gids.keys = {} if index is None else {GID_INDEX: str(index)}
    return [(f"{nccl_conf.PROFILE_NOTE}: {settings.rdma_nic_model}", {HCA: plan.hca, **plan.gids.keys})]


def _choose_rails(plan: FabricPlan) -> None:
    choice = plan.settings.hca
    try:
        select(plan.selection, plan.topology.gpus, plan.settings, plan.record)
        settled = True
    except NoSafePlanError:
        if not choice:
            raise
        settled = False
    if choice:
        plan.selection, plan.hca = override.apply_override(choice, plan.selection, settled)
    else:
        plan.hca = override.exact_list(plan.port_names)
    plan.rails = plan.selection.rails


def _check_rails(plan: FabricPlan) -> None:
    settings, rails = plan.settings, plan.rails
    count, expected = len(rails) + len(plan.record.lent), settings.rdma_expected_rails
    if expected and count != expected:
        message = f"The host has {counted(count, 'rail')} ({names(rails)}), and rdma_expected_rails is {expected}."
        if count < expected:
            raise NoSafePlanError(finding("rail_missing", "host", message, "Look for the lost NIC with `lspci`."))
        raise NoSafePlanError(finding("no_safe_plan", "host", message, "Leave the others out with rdma_exclude."))
    if plan.record.missing and not any(map(plan.record.knows, rails)):
        message = f"Every recorded rail is gone, and only {names(rails)} would be left."
        raise NoSafePlanError(finding("no_safe_plan", "host", message, "If that is meant, set rdma_accept_rails=true."))
    limit = nccl_model.max_ports(settings.nccl_min_version)
    if count > limit or len(str(plan.hca).encode()) > MAX_VALUE_BYTES:
        message = (
            f"NCCL silently cuts a list at {limit} ports or {MAX_VALUE_BYTES} bytes, and this one has {count} ports."
        )
        raise NoSafePlanError(finding("no_safe_plan", "host", message, "Leave some out with rdma_exclude."))
    if not any(port.has_link for port in rails):
        message = f"No rail is up, so {settings.nccl_conf_path} stays as it is."
        remedy = "Check the switches and cables. If these ports are not the fabric, name them in rdma_exclude."
        raise NoSafePlanError(finding("port_down", names(rails), message, remedy))


def _topology_sections(plan: FabricPlan, facts: Facts, pairs: list[topology_file.Pair]) -> list[Section]:
    if not (pairs and plan.ports):
        return []
    if faults := topology_file.faults(pairs, facts):
        raise NoSafePlanError(*faults)
    if theirs := _other_topology_file(plan, facts):
        message = "NCCL has this topology file already, so none is written from nccl_topology_pairs."
        plan.notes.append(
            finding("topology_provided", theirs, message, "To use nccl_topology_pairs instead, remove that file.")
        )
        return []
    plan.topology_xml = topology_file.render(pairs, facts)
    reason = "the bus hides which GPU sits beside which NIC, so nccl_topology_pairs tells"
    return [(reason, topology_file.nccl_keys(pairs))]


def _other_topology_file(plan: FabricPlan, facts: Facts) -> str | None:
    kept = nccl_model.parse_conf("\n".join(plan.existing.kept_lines(set()))) if plan.existing else {}
    named = [variable["value"] for variable in facts["nccl_environment"] if variable["key"] == TOPO_FILE]
    named += [keys[TOPO_FILE] for keys in (plan.settings.nccl_settings, kept) if TOPO_FILE in keys]
    named += [path for path in facts.get("nccl_topology_files", []) if path == paths.DEFAULT_TOPOLOGY]
    return next((path for path in named if path != paths.TOPOLOGY), None)


def _operator_sections(plan: FabricPlan, facts: Facts) -> list[Section]:
    settings = plan.settings
    for key in settings.nccl_settings.keys() - KNOWN:
        message = f"NCCL 2.32.7 does not read {key}; the nearest key that it reads is {nearest_known(key)}."
        remedy = "Correct nccl_settings, unless a plugin or another release reads this key."
        plan.notes.append(finding("nccl_setting_unknown", key, message, remedy))
    lossless = has_lossless_class(plan.rails, facts, settings)
    traffic_class = (
        {"NCCL_IB_TC": str(settings.roce_tos)} if lossless and "NCCL_IB_TC" not in settings.nccl_settings else {}
    )
    sections = [
        (f"DSCP {settings.roce_dscp} with ECN, as roce_qos sets on the rails", traffic_class),
        ("set by nccl_net_gdr_level", {GDR_LEVEL: settings.nccl_net_gdr_level} if settings.nccl_net_gdr_level else {}),
        ("set by nccl_settings", dict(sorted(settings.nccl_settings.items()))),
    ]
    return [(reason, keys) for reason, keys in sections if keys]


def _check_before_writing(plan: FabricPlan, conf: str) -> None:
    path = plan.settings.nccl_conf_path
    faults = plan.judge(conf)
    if faults:
        remedy = f"Remove the key that causes it, from nccl_settings or from the kept lines of {path}."
        raise NoSafePlanError(*(replace(fault, remedy=remedy) for fault in faults))
    if plan.existing is None or plan.settings.nccl_adopt:
        return
    theirs = plan.existing.fabric_keys()
    ours = {key: value for key, value in nccl_model.parse_conf(conf).items() if key in FABRIC_KEYS}
    if plan.existing.is_ours:
        lost = [f"{key}={printable(value)}" for key, value in theirs.items() if ours.get(key) != value]
        if lost:
            message = f"It has {listed(lost)} outside the managed block, and the plan would remove that."
            remedy = "Move it to nccl_ib_hca or nccl_ib_gid_index, or let it go with nccl_adopt=true."
            raise NoSafePlanError(finding("nccl_conf_foreign", path, message, remedy))
    elif theirs and theirs != ours:
        diff = nccl_conf.key_diff(theirs, ours)
        message = f"This collection did not write this file, and the plan changes its HCA or GID keys:\n{diff}\n"
        remedy = "Set nccl_adopt=true to accept that. The file is backed up and its other keys are kept."
        raise NoSafePlanError(finding("nccl_conf_foreign", path, message, remedy))


def _require_keepable(plan: FabricPlan, facts: Facts) -> None:
    path = plan.settings.nccl_conf_path
    if plan.existing is None:
        return
    if facts["files"][path].get("text") is None:
        message = "The file cannot be read, so the keys in it could not be kept."
        raise NoSafePlanError(finding("no_safe_plan", path, message, "Run as root."))
    obstacle = plan.existing.obstacle
    if obstacle is None and exact_text(facts, path) is None:
        obstacle = "It has bytes that are not UTF-8. Save it as UTF-8."
    if obstacle:
        raise NoSafePlanError(finding("nccl_conf_foreign", path, "Its lines could not be kept as they are.", obstacle))
