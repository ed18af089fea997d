"""Every step's planner, with what it needs; and the order of those that `site` runs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Callable

from ....module_utils._gpufabric import paths
from ....module_utils._gpufabric.settings.variables import Settings
from ..install import dnf_locks, target_kernel, way_back
from ..install.record import AMD_DRIVER, DRIVER, OFED, Part
from ..planners import (
    amd_driver,
    cabling,
    container_toolkit,
    fabric_dhcp,
    fabric_network,
    host_command,
    host_tuning,
    kubelet_topology,
    nccl,
    nic_firmware,
    nvidia_driver,
    ofed,
    peermem,
    rdma_kernel,
    rdma_remove,
    roce,
    seal,
    sriov,
    subnet_manager,
)
from ..work import templates
from ..work.host import Host
from ..work.step import Step


@dataclass(frozen=True)
class Planner:
    role: str
    plan: Callable[[Step], None]
    preflight: Callable[[Step], None] | None = None  # where that judges less than `plan` does
    continues_role: bool = False  # it is not the role's first step
    installs_stack: bool = False
    builds_modules: bool = False  # it sees the host under the kernel that they are built for
    in_image: bool = True
    reboots_for: tuple[str, ...] = ()  # the roles whose causes for a reboot it answers for
    checks_initramfs: bool = False
    waits_for_links: bool = False
    resets_links: bool = False  # its changes can take the links down for a while
    manages_subnet: bool = False  # it needs the other hosts' GUIDs, and its hosts work one at a time
    reads_driver_variables: bool = False  # other driver roles give some of those names another meaning
    reads_nic_settings: bool = False  # they are slow to read; verification takes the last step's facts
    reads_files: Callable[[Settings], list[str]] = lambda __: []
    outcome: Callable[[Host, str], str] = lambda _host, _earlier: ""  # of a step that undoes a failed change


CHAIN = {
    "ofed": Planner(
        "ofed", ofed.plan, installs_stack=True, builds_modules=True, reboots_for=("ofed",), checks_initramfs=True
    ),
    "nvidia_driver": Planner(
        "nvidia_driver",
        nvidia_driver.plan,
        installs_stack=True,
        builds_modules=True,
        reboots_for=("nvidia_driver", "driver_options"),
        checks_initramfs=True,
        reads_driver_variables=True,
    ),
    "amd_driver": Planner(
        "amd_driver",
        amd_driver.plan,
        installs_stack=True,
        builds_modules=True,
        reboots_for=("amd_driver",),
        checks_initramfs=True,
    ),
    "host_tuning": Planner(
        "host_tuning", host_tuning.plan, reboots_for=("host_tuning", "ibgda"), checks_initramfs=True
    ),
    "rdma_kernel": Planner("rdma_kernel", rdma_kernel.plan),
    "nic_firmware": Planner("nic_firmware", nic_firmware.plan, in_image=False, reboots_for=("nic_firmware",)),
    "peermem_build": Planner(
        "peermem",
        peermem.plan_build,
        builds_modules=True,
        reboots_for=("ofed", "nvidia_driver", "amd_driver", "driver_options", "host_tuning", "ibgda", "nic_firmware"),
        checks_initramfs=True,
    ),
    "peermem": Planner("peermem", peermem.plan_load, builds_modules=True, continues_role=True, checks_initramfs=True),
    "container_toolkit": Planner("container_toolkit", container_toolkit.plan),
    "fabric_network": Planner("fabric_network", fabric_network.plan, in_image=False),
    "sriov": Planner("sriov", sriov.plan, in_image=False, checks_initramfs=True),
    "cabling_on_request": Planner("cabling", cabling.plan_on_request),
    "roce": Planner("roce", roce.plan, in_image=False, resets_links=True, reads_nic_settings=True),
    "nccl": Planner("nccl", nccl.plan, nccl.preflight, waits_for_links=True, reads_nic_settings=True),
    "host_command_on_request": Planner("host_command", host_command.plan_on_request, reads_nic_settings=True),
}


def _restoring(role: str, plan: Callable[[Step], None], installed: Part) -> Planner:
    """Return the planner of the step that undoes a role's failed install."""
    return Planner(
        role,
        plan,
        continues_role=True,
        builds_modules=True,
        checks_initramfs=True,
        reads_driver_variables=CHAIN[role].reads_driver_variables,
        reads_files=rdma_remove.files_to_read,
        outcome=partial(way_back.outcome, installed),
    )


REMOVAL = ("remove_runtimes", "remove_rails", "remove_passthrough", "remove_stack", "remove_records")
PLANNERS = {
    **CHAIN,
    "ofed_restore": _restoring("ofed", ofed.plan_restore, OFED),
    "nvidia_driver_restore": _restoring("nvidia_driver", nvidia_driver.plan_restore, DRIVER),
    "amd_driver_restore": _restoring("amd_driver", amd_driver.plan_restore, AMD_DRIVER),
    "rdma_kernel_restore": Planner(
        "rdma_kernel", rdma_kernel.plan_restore, continues_role=True, outcome=rdma_kernel.outcome
    ),
    "remove_preflight": Planner("rdma_remove", rdma_remove.check, reads_files=rdma_remove.files_to_read),
    "remove_runtimes": Planner("rdma_remove", container_toolkit.plan_removal, continues_role=True),
    "remove_rails": Planner("rdma_remove", rdma_remove.plan_rails, continues_role=True),
    "remove_passthrough": Planner("rdma_remove", rdma_remove.plan_passthrough, continues_role=True),
    "remove_stack": Planner(
        "rdma_remove", rdma_remove.plan_stack, continues_role=True, reads_files=rdma_remove.files_to_read
    ),
    "remove_records": Planner("rdma_remove", rdma_remove.plan_records, continues_role=True),
    "sriov_after_reboot": Planner("sriov", sriov.plan, continues_role=True),
    "command_update": Planner("nccl", host_command.write_command, continues_role=True, reads_nic_settings=True),
    "host_command": Planner("host_command", host_command.plan),
    "seal": Planner("rdma", seal.plan),
    "cabling": Planner("cabling", cabling.plan),
    "subnet_manager": Planner("subnet_manager", subnet_manager.plan, manages_subnet=True),
    "fabric_dhcp": Planner("fabric_dhcp", fabric_dhcp.plan),
    "kubelet_topology": Planner("kubelet_topology", kubelet_topology.plan, reads_files=kubelet_topology.files_to_read),
}


def reshaping_steps_before(name: str) -> list[str]:
    """Return the steps before this one whose changes to the rails it must see, also when they were only previewed."""
    earlier = list(CHAIN)[: list(CHAIN).index(name)] if name in CHAIN else []
    return [step for step in earlier if step in ("fabric_network", "roce")]


def plan_steps(host: Host, names: Iterable[str], *, preflight: bool = False) -> dict[str, Step]:
    """Plan each step as if those before it were done."""
    templates.replacements(host.settings)  # so that a bad directory stops a step that renders nothing, too
    steps = {}
    for name in names:
        planner, step = PLANNERS[name], Step(host)
        with step.collecting_errors():
            if planner.builds_modules:
                step.host = target_kernel.to_build_for(host)
            if preflight and planner.preflight:
                planner.preflight(step)
            else:
                planner.plan(step)
        steps[name] = step
        if step.facts_after:
            host = replace(host, facts=step.facts_after)
        if paths.DNF_LOCKS in step.files:
            host = replace(host, facts=dnf_locks.with_text(host.facts, step.files[paths.DNF_LOCKS]))
        if step.disruptive or (step.errors and planner.installs_stack):
            host = replace(host, earlier_steps_pending=True)
    return steps
