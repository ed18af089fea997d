"""Whether NVLink reaches the other trays of a rack."""

from __future__ import annotations

from collections.abc import Iterator

from .. import paths
from ..common import listed
from ..facts import Facts
from ..findings import SITE, Finding, error_if, finding
from ..lookups import started_before, text_of
from ..settings.variables import Settings
from ..state import devices, imex

_SET_UP = f"Put the rack's hosts in an inventory group, name it in nvidia_driver_imex_group, and run {SITE}."


def check_imex(facts: Facts, settings: Settings) -> Iterator[Finding]:
    if not devices.has_imex(facts):
        return
    cliques, service, nodes = (
        imex.cliques(facts),
        facts["services"].get(imex.SERVICE),
        settings.nvidia_driver_imex_nodes,
    )
    if len(cliques) > 1:
        message = f"Its GPUs are in different NVLink cliques ({listed(cliques)}), so NVLink does not join them all."
        yield finding("nvlink_clique_mismatch", "host", message, "Check the rack's NVLink partitions.")
    # With the unit disabled, a scheduler or Kubernetes may start IMEX for each job.
    is_meant_to_run = bool(nodes or (service and (service["enabled"] or service["active"])))
    if is_meant_to_run and facts["os"]["systemd"] and not (service and service["active"]):
        is_configured = nodes or imex.has_node_list(facts)
        remedy = f"Run {SITE}, and read `journalctl -u nvidia-imex`." if is_configured else _SET_UP
        message = "IMEX is not running, so NVLink does not reach other hosts."
        yield finding("imex_down", imex.SERVICE, message, remedy, error_if(is_configured or cliques))
    elif nodes and (
        text_of(facts, paths.IMEX_NODES).split() != list(nodes) or started_before(facts, imex.SERVICE, paths.IMEX_NODES)
    ):
        message = "IMEX runs with another node list than the inventory's, so it cannot join the rest of its domain."
        yield finding("imex_down", paths.IMEX_NODES, message, f"Run {SITE}.")
    is_left_to_pods = "kubelet" in facts["services"] and not is_meant_to_run
    has_no_channel = facts.get("job_needs", {}).get("imex_channels") == 0 and "nvidia" in facts["modules"]["loaded"]
    if has_no_channel and (is_meant_to_run or cliques) and not is_left_to_pods:
        message = (
            "/dev/nvidia-caps-imex-channels has no channel, so a job that spans trays fails with a permission error."
        )
        yield finding(
            "imex_channel_missing", "host", message, f"Run {SITE}, which reboots the host." if nodes else _SET_UP
        )
