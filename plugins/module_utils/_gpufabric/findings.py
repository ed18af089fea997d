"""Findings: what is wrong, where, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypedDict

# The commands that many remedies name.
SITE, VERIFY = "`ansible-playbook gpufabric.rdma.site`", "`ansible-playbook gpufabric.rdma.verify`"

# Within a severity, an id stands before those that it can cause.
_IDS = {
    "error": """
        host_unreachable run_failed package_unconfigured next_kernel_unbootable
        gpu_missing gpu_unusable gpu_xid gpu_unhealthy gpu_slowed driver_missing library_missing gpu_query_failed
        socket_without_memory cpu_slowed nic_overheated pcie_degraded pcie_errors iommu_translating acs_enabled
        no_rdma_device rail_missing rail_changed port_down port_initializing link_flapping link_errors rail_miscabled
        module_fault firmware_old
        rail_degraded rate_low rate_unusual rdma_device_unusable memlock_limited shared_memory_small
        peermem_legacy peermem_stub peermem_mismatch peermem_missing dmabuf_unavailable data_direct_unusable
        ibgda_inactive nvswitch_missing fabric_manager_mismatch fabric_manager_down nvlink_down gpu_fabric_down
        nvlink_clique_mismatch imex_down imex_channel_missing
        bgp_peer_down switch_mismatch network_drift address_duplicate sriov_drift
        gid_missing route_missing subnet_mismatch pkey_limited mtu_mismatch no_safe_plan
        nccl_conf_foreign nccl_conf_drift gid_mismatch nccl_misconfigured library_drift
        container_drift container_unusable
        selftest_failed rail_unreachable bandwidth_low host_slow path_slow slow_not_isolated soak_failed
        nccl_tcp_fallback gpudirect_unused nccl_hca_mismatch nccl_error nccl_test_failed
        unchecked
    """,
    "warning": """
        gpu_far_from_nic bar1_small nccl_interface_unreachable
        hca_ambiguous gid_ambiguous gid_link_local reboot_pending deferred not_run no_gpu unreadable
        efa_plugin_needed nccl_setting_unknown nccl_line_ignored nccl_env_override
        firmware_mismatch driver_mismatch hardware_unchecked qos_drift planes_joined not_measured
        next_kernel_unbuilt upgrade_unfinished ofed_mismatch kernel_update_held apt_source_conflict
        gpudirect_off gpudirect_unsupported mtu_low arp_flux
        selftest_incomplete container_unconfigured subnet_manager_down
        nccl_device_unopened exclude_unmatched left_drained rail_names_differ tuning_drift
        link_marginal firmware_pending security_update_due kernel_options_missing
    """,
    "info": "port_uncabled rail_lent bond_queue_pairs nvswitch_management acs_unknown topology_provided",
}
SEVERITY = {name: severity for severity, names in _IDS.items() for name in names.split()}
_RANK = {name: rank for rank, name in enumerate(SEVERITY)}
# Faults of cables and switches. They say nothing against the software that a roll installs.
LINK_FAULTS = {
    "port_down",
    "port_initializing",
    "rate_low",
    "mtu_mismatch",
    "gid_missing",
    "rail_missing",
    "link_flapping",
    "link_errors",
    "module_fault",
    "rail_degraded",
    "rate_unusual",
    "subnet_mismatch",
    "rail_miscabled",
}
# Work that was put off explains none of these.
HARDWARE_FAULTS = {
    *LINK_FAULTS,
    "rail_changed",
    "gpu_missing",
    "gpu_unhealthy",
    "gpu_xid",
    "gpu_slowed",
    "nic_overheated",
    "pcie_degraded",
    "pcie_errors",
    "nvswitch_missing",
    "socket_without_memory",
}


class PortDetails(TypedDict):
    """What a repair ticket needs."""

    name: str
    pci: str | None
    slot: str | None
    hardware_address: str | None  # its GUID, or its MAC address
    serial: str | None  # of its card
    switch_port: str | None


class _OptionalFindingData(TypedDict, total=False):
    ports: list[PortDetails]  # in a report, the rails that it is about


class FindingData(_OptionalFindingData):
    """A finding as it stands in results and reports."""

    id: str
    severity: str
    subject: str
    message: str
    remedy: str


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    subject: str
    message: str
    remedy: str

    @classmethod
    def from_data(cls, data: FindingData) -> Finding:
        return cls(data["id"], data["severity"], data["subject"], data["message"], data["remedy"])

    def to_data(self) -> FindingData:
        return {
            "id": self.id,
            "severity": self.severity,
            "subject": self.subject,
            "message": self.message,
            "remedy": self.remedy,
        }


def finding(name: str, subject: str, message: str, remedy: str, severity: str | None = None) -> Finding:
    """Make a finding.

    SEVERITY has the worst that an id can be. A check passes a milder `severity` where the consequence is milder.
    """
    return Finding(name, severity or SEVERITY[name], subject, message, remedy)


def error_if(is_serious: object) -> str:
    return "error" if is_serious else "warning"


class NoSafePlanError(Exception):
    """No nccl.conf may be written, for these reasons."""

    def __init__(self, *causes: Finding) -> None:
        super().__init__(explain(causes))
        self.causes = list(causes)


def explain(findings: Iterable[Finding]) -> str:
    return "\n".join(f"{item.id} ({item.subject}): {item.message} {item.remedy}" for item in findings)


def subjects_in(subject: str) -> list[str]:
    """Split a finding's subject into its ports or devices.

    Reports store the ports or devices of one finding as one text, such as `mlx5_0:1, mlx5_1:1`.
    """
    return subject.split(", ")


def finding_ids(findings: Iterable[FindingData], *severities: str) -> list[str]:
    """Return the ids of the findings of these severities, each once and in order."""
    return list(dict.fromkeys(item["id"] for item in findings if item["severity"] in severities))


def cause_order(item: FindingData) -> tuple[int, int]:
    """Return a sort key: errors first, and a cause before its effects."""
    return list(_IDS).index(item["severity"]), _RANK.get(item["id"], len(_RANK))


def by_cause(findings: Iterable[FindingData]) -> list[FindingData]:
    return sorted(findings, key=cause_order)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Return each finding once, errors first."""
    return sorted(dict.fromkeys(findings), key=lambda item: list(_IDS).index(item.severity))


def with_warnings_as_errors(findings: Iterable[Finding]) -> list[Finding]:
    return [replace(item, severity="error") if item.severity == "warning" else item for item in findings]
