"""Every check of one host, as one verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TypedDict

from ..fabric import nccl_model
from ..fabric.judge import REWRITE
from ..fabric.plan import Plan, make_plan
from ..facts import Facts, Kernel
from ..findings import LINK_FAULTS, Finding, FindingData, finding, reviewed
from ..settings.variables import Settings
from ..state.reboot import stale_modules
from . import conf, links, nic_settings, pcie, stack
from .summary import Summary, summarise


class Verdict(TypedDict):
    passed: bool
    only_link_faults: bool
    findings: list[FindingData]
    summary: Summary
    waived: list[str]


def verify(facts: Facts, settings: Settings, deferred: str | None = None) -> Verdict:
    """`deferred` says why this run left its work on the host undone, if it did."""
    plan = make_plan(facts, settings)
    running = not settings.rdma_image and _runs_judged_kernel(facts["kernel"])
    found = [
        *(_fabric(facts, plan) if plan.ports or running else _profile(plan)),
        *stack.check_gpudirect(facts, settings, running),
        *stack.check_fabric_manager(facts),
        *(stack.check_nvlink_services(facts) if running else []),
        *stack.check_next_kernel(facts),
        *stack.check_upgrades(facts),
        *stack.check_memlock(facts),
        *stack.check_reboot(facts, settings),
        *stack.check_readable(facts),
    ]
    expected = _expected_until_reboot(facts)
    found = [item for item in found if item.id not in expected]
    if deferred:
        found = [_softened(item) for item in found]
        remedy = "Run site again when the host is idle."
        found.append(finding("deferred", "host", f"Its work was put off: {deferred}.", remedy))
    findings = reviewed(found, settings.verify_ignore)
    errors = {item.id for item in findings if item.severity == "error"}
    return {
        "passed": not errors,
        # A link fault can keep nccl.conf from being written.
        "only_link_faults": bool(errors & LINK_FAULTS) and errors <= {*LINK_FAULTS, "nccl_conf_drift", "gid_mismatch"},
        "findings": [item.to_data() for item in findings],
        "summary": summarise(facts, plan),
        "waived": list(settings.verify_ignore),
    }


def _runs_judged_kernel(kernel: Kernel) -> bool:
    if kernel["running"] is None or kernel["target"] is None:
        return True
    return kernel["running"] == kernel["target"]


def _expected_until_reboot(facts: Facts) -> set[str]:
    """The findings that `reboot_pending` stands for."""
    stale = stale_modules(facts)
    not_started = {"peermem_missing", "fabric_manager_down", "imex_down"}
    if "ofed" in stale:
        return {*not_started, "no_rdma_device"}
    return not_started if stale else set()


def _softened(item: Finding) -> Finding:
    """Work that was put off explains every error but a link's."""
    if item.severity == "error" and item.id not in LINK_FAULTS:
        return replace(item, severity="warning")
    return item


def links_are_training(facts: Facts, settings: Settings) -> bool:
    """Whether waiting could change the answer."""
    plan = make_plan(facts, settings)
    passing = {"no_rdma_device", "port_down", "port_initializing", "gid_missing", "rail_missing"}
    found = [*plan.findings, *links.check_links(plan)]
    return any(item.id in passing and item.id not in settings.verify_ignore for item in found)


def _fabric(facts: Facts, plan: Plan) -> Iterator[Finding]:
    # Whose file it is does not matter here, only its effect. Each down port has a finding of its own.
    in_file = list(conf.check_conf(plan))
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
    if not facts["gpus"]:
        yield finding(
            "no_gpu", "host", "No GPU is on the PCI bus, so rails were chosen without them.", "Check `lspci`."
        )
    yield from links.check_links(plan)
    yield from in_file
    yield from conf.check_environment(facts, plan)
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
