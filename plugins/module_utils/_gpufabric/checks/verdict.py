"""Every check of one host, as one verdict."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from dataclasses import replace
from typing import TypedDict

from ..fabric import nccl_model
from ..fabric.job import JobSettings, job_settings
from ..fabric.judge import REWRITE
from ..fabric.plan import Plan, make_plan
from ..facts import Facts, Kernel
from ..findings import HARDWARE_FAULTS, LINK_FAULTS, Finding, FindingData, finding, reviewed
from ..probe.held_kernel import hold_manager
from ..selftest.model import Outcome
from ..settings.roles.verify import Waiver
from ..settings.variables import Settings
from ..state.devices import nvidia_gpus
from ..state.reboot import stale_modules
from . import cabling, conf, error_counters, gdr, gpus, links, nic_settings, pcie, selftest, stack, subnets
from .job_files import check_job_files
from .summary import Summary, summarise
from .updates import check_updates
from .waivers import for_cabling, with_waivers


class Verdict(TypedDict):
    passed: bool
    only_link_faults: bool
    findings: list[FindingData]
    summary: Summary
    unchecked: list[str]  # the checks that these facts cannot feed
    waived: list[str]
    waivers: list[Waiver]  # those that took effect, or may once the hosts are compared


def verify(facts: Facts, settings: Settings, deferred: str | None = None, tested: Outcome | None = None) -> Verdict:
    """`deferred` says why this run left its work on the host undone, if it did. `tested` is from the self-test."""
    plan = make_plan(facts, settings)
    job = job_settings(facts, plan)
    running = is_running(facts, settings)
    found = [
        *(_fabric(facts, plan, job) if plan.ports or running else _profile(plan)),
        *(_gpus(facts) if running else []),
        *stack.check_gpudirect(facts, settings, running),
        *(stack.check_ibgda(facts, settings) if running else []),
        *stack.check_fabric_manager(facts),
        *(stack.check_nvlink_services(facts) if running else []),
        *stack.check_versions(facts, settings),
        *check_updates(facts),
        *stack.check_memlock(facts),
        *stack.check_reboot(facts, settings),
        *stack.check_readable(facts),
        *(selftest.judge(tested) if tested else []),
    ]
    expected = _expected_until_reboot(facts)
    found = [item for item in found if item.id not in expected]
    if deferred:
        found = [_softened(item) for item in found]
        remedy = "Run site again when the host is idle."
        found.append(finding("deferred", "host", f"Its work was put off: {deferred}.", remedy))
    found, waivers = with_waivers(found, settings.verify_waivers, plan.ports, datetime.date.today())
    findings = reviewed(found, settings.verify_ignore)
    errors = {item.id for item in findings if item.severity == "error"}
    return {
        "passed": not errors,
        # A link fault can keep nccl.conf from being written.
        "only_link_faults": bool(errors & LINK_FAULTS) and errors <= {*LINK_FAULTS, "nccl_conf_drift", "gid_mismatch"},
        "findings": [item.to_data() for item in findings],
        "summary": summarise(facts, plan, job.environment, selftest.proven(tested, plan) if tested else {}),
        "unchecked": [*(_unchecked(facts) if running else []), *cabling.unchecked(facts, plan)],
        "waived": list(settings.verify_ignore),
        "waivers": waivers + for_cabling(settings.verify_waivers, plan.rails, datetime.date.today()),
    }


def is_running(facts: Facts, settings: Settings) -> bool:
    """Whether the hardware and the loaded modules belong to the system that is being judged."""
    return not settings.rdma_image and _runs_judged_kernel(facts["kernel"])


def _unchecked(facts: Facts) -> list[str]:
    is_from_0_1_1 = "uptime" not in facts
    lacking = {
        "GPU health": bool(nvidia_gpus(facts)) and "gpu_query" not in facts,
        "Xids": bool(nvidia_gpus(facts)) and "xids" not in facts,
        "dead GPUs": is_from_0_1_1,
        "PCIe errors": is_from_0_1_1,
        "PCIe bridges' links": is_from_0_1_1,
        "link flaps and packet loss": is_from_0_1_1,
        "partitions": is_from_0_1_1,
        "ARP settings": is_from_0_1_1,
        "the scheduler's unit": is_from_0_1_1,
        "kernel updates": hold_manager(facts) is not None and "kernel_on_offer" not in facts,
        "container runtimes": "container_runtimes" not in facts,
    }
    return [check for check, lacks_facts in lacking.items() if lacks_facts]


def _runs_judged_kernel(kernel: Kernel) -> bool:
    if kernel["running"] is None or kernel["target"] is None:
        return True
    return kernel["running"] == kernel["target"]


def _expected_until_reboot(facts: Facts) -> set[str]:
    """The findings that `reboot_pending` stands for."""
    stale = stale_modules(facts)
    not_started = {
        "peermem_missing",
        "fabric_manager_down",
        "imex_down",
        "driver_missing",
        "gpu_query_failed",
        "gpu_fabric_down",
        "nvlink_down",
    }
    if "ofed" in stale:
        return {*not_started, "no_rdma_device"}
    return not_started if stale else set()


def _softened(item: Finding) -> Finding:
    """Work that was put off explains every error but the hardware's."""
    if item.severity == "error" and item.id not in HARDWARE_FAULTS:
        return replace(item, severity="warning")
    return item


def links_are_training(facts: Facts, settings: Settings) -> bool:
    """Whether waiting could change the answer."""
    plan = make_plan(facts, settings)
    passing = {"no_rdma_device", "port_down", "port_initializing", "gid_missing", "rail_missing"}
    found = [item for item in (*plan.findings, *links.check_links(plan)) if item.id in passing]
    found, _ = with_waivers(found, settings.verify_waivers, plan.ports, datetime.date.today())
    return any(item.severity == "error" for item in reviewed(found, settings.verify_ignore))


def gpus_are_joining(facts: Facts) -> bool:
    """After fabric manager starts, the GPUs take a while to register with it."""
    health = facts["gpu_query"]["gpus"].values() if "gpu_query" in facts else ()
    return any(gpu["fabric"].get("state") == "In Progress" for gpu in health)


def _gpus(facts: Facts) -> Iterator[Finding]:
    yield from gpus.check_binding(facts)
    yield from gpus.check_driver(facts)
    yield from gpus.check_health(facts)
    yield from gpus.check_xids(facts)


def _fabric(facts: Facts, plan: Plan, job: JobSettings) -> Iterator[Finding]:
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
    yield from error_counters.check_errors(facts, plan)
    yield from subnets.check_prefixes(plan)
    yield from subnets.check_partitions(plan, job.environment)
    yield from subnets.check_chosen_partition(plan, job.environment)
    yield from subnets.check_managers(facts, plan)
    yield from cabling.check_map(facts, plan)
    yield from subnets.check_arp(facts, plan)
    yield from in_file
    yield from check_job_files(facts, plan)
    yield from conf.check_environment(facts, plan, job)
    yield from conf.check_mode(facts, plan)
    yield from conf.check_bootstrap(facts, job)
    yield from gdr.check_gdr(facts, plan, job)
    yield from pcie.check_placement(plan)
    yield from pcie.check_pcie(facts, plan)
    yield from nic_settings.check_qos(facts, plan)
    yield from nic_settings.check_firmware(facts)


def _profile(plan: Plan) -> Iterator[Finding]:
    message = "The kernel that was built for is not running, so only files were checked: no port and no loaded module."
    yield finding("hardware_unchecked", "host", message, "Run verify on a host that has booted it.")
    written = nccl_model.parse_conf(plan.existing.text if plan.existing else "")
    if any(written.get(key) != value for key, value in nccl_model.parse_conf(plan.conf or "").items()):
        yield finding(
            "nccl_conf_drift", plan.settings.nccl_conf_path, "It does not hold the NIC model's profile.", REWRITE
        )
