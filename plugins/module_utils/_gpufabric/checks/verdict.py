"""Every check of one host, as one verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TypedDict

from .. import paths
from ..common import listed
from ..fabric import nccl_model
from ..fabric.job import JobSettings, job_settings
from ..fabric.judge import REWRITE
from ..fabric.plan import FabricPlan, make_plan
from ..facts import Facts, Kernel
from ..findings import (
    HARDWARE_FAULTS,
    LINK_FAULTS,
    SITE,
    VERIFY,
    Finding,
    FindingData,
    finding,
    with_warnings_as_errors,
)
from ..network.table import AddressRow
from ..selftest.model import SelftestOutcome
from ..settings.roles.verify import Waiver
from ..settings.variables import Settings
from ..state.reboot import reboot_causes, stale_modules
from . import (
    cabling,
    conf,
    error_counters,
    floors,
    gdr,
    gpus,
    isolation,
    links,
    nic_settings,
    optics,
    pcie,
    rail_paths,
    selftest,
    stack,
    subnets,
)
from .amd import check_amd, check_amdgpu_build
from .board import check_board
from .bootstrap import check_bootstrap
from .imex import check_imex
from .job_files import check_job_files
from .job_needs import check_job_needs
from .leftovers import check_leftovers
from .memlock import check_memlock
from .network import check_network
from .runtimes import check_runtimes
from .sriov import check_sriov
from .summary import Summary, summarise
from .tuning import check_tuning
from .unchecked import unchecked_of
from .updates import check_updates
from .waivers import apply_waivers, by_port_name
from .xids import check_xids


class Verdict(TypedDict):
    passed: bool
    only_link_faults: bool
    findings: list[FindingData]
    summary: Summary
    unchecked: list[str]  # the checks that these facts cannot feed
    waived: list[str]
    waivers: list[Waiver]  # each port under its full name, for the comparison of hosts
    strict: bool
    addresses: list[AddressRow] | None  # those that the inventory gives the rails, if they are known
    selftest_recorded: bool  # whether the host itself remembers its last self-test


def verify(
    facts: Facts,
    settings: Settings,
    deferred: str | None = None,
    tested: SelftestOutcome | None = None,
    provisioning: bool = False,
) -> Verdict:
    """Judge a host. `tested` is the outcome of a self-test.

    A run that is `provisioning` may have put its changes off, for the reason in `deferred`, or left the reboot to the
    operator. What follows from that is then reported as such, and is no error.
    """
    plan = make_plan(facts, settings)
    job = job_settings(facts, plan)
    running = is_running(facts, settings)
    drift, addresses = check_network(facts, plan) if running and plan.ports else ([], None)
    found = [
        *drift,
        *(_fabric(facts, plan, job) if plan.ports or running else _profile(plan)),
        *(check_sriov(facts, plan, provisioning) if running else []),
        *(_gpus(facts) if running else []),
        *check_amdgpu_build(facts),
        *(check_amd(facts, plan) if running else []),
        *(check_job_needs(facts, plan) if running else []),
        *stack.check_gpudirect(facts, settings, running),
        *(stack.check_ibgda(facts, settings) if running else []),
        *stack.check_fabric_manager(facts),
        *(stack.check_nvlink_services(facts) if running else []),
        *(check_imex(facts, settings) if running else []),
        *stack.check_versions(facts, settings),
        *check_updates(facts),
        *floors.check_security(facts, plan),
        *check_memlock(facts),
        *(check_runtimes(facts, settings) if running else []),
        *(check_tuning(facts, plan) if running else []),
        *stack.check_reboot(facts, settings),
        *stack.check_readable(facts),
        *selftest.check_selftest(facts, plan, tested),
    ]
    expected = _expected_until_reboot(facts) if provisioning or deferred else set()
    found = [item for item in found if item.id not in expected]
    if deferred:
        found = [_softened(item) for item in found]
        remedy = f"Run {SITE} again when the host is idle."
        found.append(finding("deferred", "host", f"The host's pending changes were deferred: {deferred}.", remedy))
    unchecked = list(unchecked_of(facts, plan, running, tested))
    if settings.verify_strict and unchecked:
        message = f"verify_strict is set, and these could not be checked: {listed(unchecked)}."
        found.append(finding("unchecked", "host", message, "Supply what they need; docs/health.md lists it."))
    findings = apply_waivers(found, settings.verify_ignore, settings.verify_waivers, plan.ports)
    if settings.verify_strict:
        findings = with_warnings_as_errors(findings)
    errors = {item.id for item in findings if item.severity == "error"}
    return {
        "passed": not errors,
        # A link fault can keep nccl.conf from being written.
        "only_link_faults": bool(errors & LINK_FAULTS) and errors <= {*LINK_FAULTS, "nccl_conf_drift", "gid_mismatch"},
        "findings": [item.to_data() for item in findings],
        "summary": summarise(facts, plan, job.environment, selftest.proven(tested, plan) if tested else {}),
        "unchecked": unchecked,
        "waived": list(settings.verify_ignore),
        "waivers": by_port_name(settings.verify_waivers, plan.ports),
        "selftest_recorded": paths.SELFTEST_RECORD in facts["files"],
        "strict": settings.verify_strict,
        "addresses": addresses,
    }


def is_running(facts: Facts, settings: Settings) -> bool:
    """Return whether the hardware and the loaded modules belong to the system that is being judged."""
    return not settings.rdma_image and _runs_judged_kernel(facts["kernel"])


def _runs_judged_kernel(kernel: Kernel) -> bool:
    if kernel["running"] is None or kernel["target"] is None:
        return True
    return kernel["running"] == kernel["target"]


def _expected_until_reboot(facts: Facts) -> set[str]:
    """Return the findings that `reboot_pending` stands for."""
    stale = stale_modules(facts)
    not_started = {
        "peermem_missing",
        "fabric_manager_down",
        "driver_missing",
        "gpu_query_failed",
        "gpu_fabric_down",
        "nvlink_down",
        "nvswitch_missing",
        "rdma_device_unusable",
        "container_unusable",
    }
    expected = set(not_started) if stale else set()
    if "ofed" in stale:
        expected.add("no_rdma_device")
    if stale or "driver_options" in reboot_causes(facts):
        expected |= {"imex_down", "imex_channel_missing"}
    if "host_tuning" in reboot_causes(facts):
        expected |= {"iommu_translating", "acs_enabled"}
    return expected


def _softened(item: Finding) -> Finding:
    """Return the finding with the severity that it has after a deferral.

    Work that was put off explains every error but the hardware's.
    """
    if item.severity == "error" and item.id not in HARDWARE_FAULTS:
        return replace(item, severity="warning")
    return item


def links_are_training(facts: Facts, settings: Settings) -> bool:
    """Return whether waiting could change the answer."""
    plan = make_plan(facts, settings)
    passing = {"no_rdma_device", "port_down", "port_initializing", "gid_missing", "rail_missing"}
    found = [item for item in (*plan.findings, *links.check_links(plan)) if item.id in passing]
    found = apply_waivers(found, settings.verify_ignore, settings.verify_waivers, plan.ports)
    return any(item.severity == "error" for item in found)


def gpus_are_joining(facts: Facts) -> bool:
    """Return whether the GPUs are still joining the NVLink fabric.

    After fabric manager starts, the GPUs take a while to register with it.
    """
    health = facts["gpu_query"]["gpus"].values() if "gpu_query" in facts else ()
    return any(gpu["fabric"].get("state") == "In Progress" for gpu in health)


def _gpus(facts: Facts) -> Iterator[Finding]:
    yield from gpus.check_binding(facts)
    yield from gpus.check_driver(facts)
    yield from gpus.check_health(facts)
    yield from check_xids(facts)


def _fabric(facts: Facts, plan: FabricPlan, job: JobSettings) -> Iterator[Finding]:
    # Whose file it is does not matter here, only its effect. Each down port has a finding of its own.
    in_file = list(conf.check_conf(plan, job))
    said = {(item.id, item.subject) for item in in_file}
    yield from (
        item
        for item in plan.findings
        if item.id not in ("nccl_conf_foreign", "port_down") and (item.id, item.subject) not in said
    )
    if not plan.ports and not plan.blockers:
        message = f"/sys/class/infiniband lists no RDMA port, though rdma_nic_model is {plan.settings.rdma_nic_model}."
        yield finding(
            "no_rdma_device", "host", message, "Check the NICs with `lspci`, and that their driver is loaded."
        )
    yield from gpus.check_count(facts, plan)
    yield from links.check_links(plan)
    yield from rail_paths.check_unbound_cards(facts, plan)
    yield from rail_paths.check_bonds(facts, plan)
    yield from rail_paths.check_routes(facts, plan)
    yield from error_counters.check_errors(facts, plan)
    yield from optics.check_optics(facts, plan)
    yield from floors.check_expected_firmware(facts, plan)
    yield from floors.check_burned_firmware(facts)
    yield from subnets.check_prefixes(plan, job.environment)
    yield from subnets.check_partitions(plan, job.environment)
    yield from subnets.check_chosen_partition(plan, job.environment)
    yield from subnets.check_managers(facts, plan)
    yield from cabling.check_map(facts, plan)
    yield from subnets.check_arp(facts, plan)
    yield from in_file
    yield from check_job_files(facts, plan)
    yield from conf.check_environment(facts, plan, job)
    yield from conf.check_mode(facts, plan)
    yield from check_bootstrap(facts, plan, job)
    yield from check_leftovers(facts, plan, job)
    yield from gdr.check_gdr(facts, plan, job)
    yield from pcie.check_placement(plan)
    yield from pcie.check_links(facts, plan)
    yield from isolation.check_isolation(facts, plan)
    yield from isolation.check_data_direct(facts, job.environment)
    yield from check_board(facts, plan)
    yield from nic_settings.check_qos(facts, plan)
    yield from nic_settings.check_firmware(facts)


def _profile(plan: FabricPlan) -> Iterator[Finding]:
    message = "The kernel that was built for is not running, so only files were checked: no port and no loaded module."
    yield finding("hardware_unchecked", "host", message, f"Run {VERIFY} on a host that has booted it.")
    written = nccl_model.parse_conf(plan.existing.text if plan.existing else "")
    if any(written.get(key) != value for key, value in nccl_model.parse_conf(plan.conf or "").items()):
        yield finding(
            "nccl_conf_drift", plan.settings.nccl_conf_path, "It does not hold the NIC model's profile.", REWRITE
        )
