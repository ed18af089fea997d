"""Every check of one host, as one verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..common import Data
from ..fabric import nccl_model
from ..fabric.judge import REWRITE
from ..fabric.plan import Plan, make_plan
from ..findings import LINK_FAULTS, Finding, finding, reviewed
from ..output.diagram import layout
from ..settings import Settings
from ..stack import state
from . import conf, links, nic_settings, pcie, stack


def verify(facts: Data, settings: Settings, deferred: str | None = None) -> Data:
    """`deferred` says why this run left its work on the host undone, if it did."""
    plan = make_plan(facts, settings)
    kernel = facts["kernel"]
    running = not settings.rdma_image and kernel["running"] in (None, kernel["target"] or kernel["running"])
    found = [
        *(_fabric(facts, plan) if plan.ports or running else _profile(plan)),
        *stack.check_gpudirect(facts, settings, running),
        *stack.check_fabric_manager(facts),
        *stack.check_memlock(facts),
        *stack.check_reboot(facts),
    ]
    causes = state.reboot_causes(facts)
    awaiting = (
        {"peermem_missing", *(["no_rdma_device"] if "ofed" in causes else [])}
        if causes.keys() - {"host_tuning"}
        else set()
    )
    found = [item for item in found if item.id not in awaiting]
    if deferred:
        found = [
            item if item.id in LINK_FAULTS or item.severity != "error" else replace(item, severity="warning")
            for item in found
        ]
        found.append(
            finding("deferred", "host", f"Its work was put off: {deferred}.", "Run site again when the host is idle.")
        )
    findings = reviewed(found, settings.verify_ignore)
    errors = {item.id for item in findings if item.severity == "error"}
    return {
        "passed": not errors,
        # A link fault can keep nccl.conf from being written.
        "only_link_faults": bool(errors & LINK_FAULTS) and errors <= {*LINK_FAULTS, "nccl_conf_drift", "gid_mismatch"},
        "findings": [item.to_data() for item in findings],
        "summary": _summary(facts, plan),
        "waived": list(settings.verify_ignore),
    }


def links_are_training(facts: Data, settings: Settings) -> bool:
    """Whether waiting could change the answer."""
    plan = make_plan(facts, settings)
    passing = {"no_rdma_device", "port_down", "port_initializing", "gid_missing", "rail_missing"}
    found = [*plan.findings, *links.check_links(plan)]
    return any(item.id in passing and item.id not in settings.verify_ignore for item in found)


def _fabric(facts: Data, plan: Plan) -> Iterator[Finding]:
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
    yield from nic_settings.check_nic_settings(facts, plan)


def _profile(plan: Plan) -> Iterator[Finding]:
    message = "The kernel that was built for is not running, so only files were checked: no port and no loaded module."
    yield finding("hardware_unchecked", "host", message, "Run verify on a host that has booted it.")
    written = nccl_model.parse_conf(plan.existing.text if plan.existing else "")
    if not nccl_model.parse_conf(plan.conf or "").items() <= written.items():
        yield finding(
            "nccl_conf_drift", plan.settings.nccl_conf_path, "It does not hold the NIC model's profile.", REWRITE
        )


def _summary(facts: Data, plan: Plan) -> Data:
    firmware = {device["name"]: device["firmware"] for device in facts["devices"]}
    return {
        "gpus": [gpu["model"] for gpu in facts["gpus"]],
        "driver": facts["driver"]["loaded_version"] or facts["driver"]["installed_version"],
        "ofed": facts["ofed"]["version"],
        "gpudirect": None if state.has_only_other_gpus(facts) else state.gpudirect(facts, plan.settings),
        "hca": plan.hca,
        "layout": layout(facts, plan),
        "rails": [
            {
                "name": port.name,
                "pci": port.pci,
                "kind": port.kind,
                "state": port.state,
                "physical_state": port.physical_state,
                "link_layer": port.link_layer,
                "rate": port.rate,
                "mtu": links.roce_mtu(port),
                "firmware": firmware[port.device],
                "gid_index": plan.gids.targets[port].index if port in plan.gids.targets else None,
            }
            for port in plan.rails
        ],
    }
