"""What is wrong in an NCCL log. Where the log cannot show a cause, the finding says only what is usual."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Union

from ....module_utils._gpufabric.common import counted, listed
from ....module_utils._gpufabric.findings import VERIFY, Finding, finding
from ..parsers.nccl_log import Log

Hcas = Union[list[str], Mapping[str, list[str]], None]


class Cause(NamedTuple):
    pattern: str
    message: str
    remedy: str


_FLUSHED = Cause(
    r"(error |status=(\w+\()?)5\b", "Work was flushed after an earlier error.", "Look for it in the peers' logs."
)
# The first that matches counts. NCCL's own HINT lines fall through into each other, so they are not used.
_CAUSES = [
    Cause(
        r"(error |status=(\w+\()?)12\b",
        "Retries ran out: there is no path to the peer, the peer has ended, or the timeout is too short.",
        "Read the peer's log, then check the GID, routes and planes with the benchmark playbook.",
    ),
    Cause(
        r"(error |status=(\w+\()?)4\b",
        "A local protection error, usually from ACS.",
        "Look for acs_enabled in verify, and confirm with NCCL_NET_GDR_LEVEL=0.",
    ),
    _FLUSHED,
    Cause(
        r"ibv_modify_qp .*Invalid argument",
        "The driver refused a queue pair's settings. The log does not show which of them.",
        f"Run {VERIFY} on both hosts: it checks the GID index, the P_Key, the MTU and the link layer.",
    ),
    Cause(
        r"ibv_modify_qp .*timed out",
        "The peer cannot be reached, often across rails.",
        "Check routes and NCCL_CROSS_NIC.",
    ),
    Cause(
        r"ibv_modify_qp .*(Network is unreachable|No route to host)",
        "The rail has no route to the peer's address.",
        "Give the rail a route to the peer's subnet, or keep traffic within each rail with NCCL_CROSS_NIC=0.",
    ),
    Cause(
        r"ibv_modify_qp .*No such device",
        "The GID's interface was not found, as when it is in another network namespace.",
        "Pin no GID index in a pod.",
    ),
    Cause(
        # Older releases do not print the errno.
        r"ibv_(reg_mr|reg_dmabuf|create|alloc)\w* failed(.*(Cannot allocate memory|Resource temporarily)|$)",
        "Locked memory probably ran out, because it is limited.",
        "Check `ulimit -l` where the job runs, as under srun it can differ from a login's, and lift the limit.",
    ),
    Cause(
        r"ibv_reg_dmabuf_mr .*not supported",
        "The RDMA stack would not register GPU memory as a DMA-BUF.",
        "Load nvidia_peermem and set NCCL_DMABUF_ENABLE=0, or take the open driver and Linux 5.12 or newer.",
    ),
    Cause(
        r"ibv_reg_mr.*(Bad address|Invalid argument)",
        "The RDMA stack would not register the memory, usually because GPUDirect is not set up.",
        f"Run {VERIFY} on the host, with verify_selftest=true.",
    ),
    Cause(
        r"nvls\.cc|NVLS|NVLink SHARP|Cuda failure 802|system not yet initialized",
        "NVLink's multicast or fabric could not be set up.",
        "Check that fabric manager runs. If it was restarted, reset the GPUs or reboot the host.",
    ),
    Cause(
        r"/dev/shm|shared memory|Bus error",
        "Shared memory probably ran out.",
        "Give the job a larger /dev/shm, as `docker run --shm-size=1g` does.",
    ),
    Cause(r"out of memory|oom[-_]kill", "Memory ran out.", "Give the job more memory, or have it use less."),
    Cause(
        r"(?i)(cuda|hip) (failure|error)",
        "A call to the GPU's driver failed.",
        f"Run {VERIFY} on the host, and look for Xids in `dmesg`.",
    ),
    Cause(
        r"Connection (closed|reset)|Broken pipe|Watchdog caught|ncclRemoteError",
        "A peer has ended or does not answer.",
        "Look for the first error in the other ranks' logs.",
    ),
    Cause(
        r"(?i)socket|bootstrap",
        "The ranks could not connect over TCP, which NCCL needs to start.",
        "Set NCCL_SOCKET_IFNAME to an interface that all hosts reach, and check the firewall.",
    ),
    Cause(r"", "The log does not tell the cause.", f"Run {VERIFY} on the host, and read `dmesg`."),
]


def diagnose(log: Log, hcas: Hcas = None) -> Iterator[Finding]:
    """Report the faults that an NCCL log shows.

    `hcas` are the planned ports, for all hosts or by the name that each has in the log.
    """
    yield from _transport(log)
    yield from _ports(log, hcas)
    for gid in log["gids"]:
        if ipaddress.ip_address(gid["address"]).is_link_local:
            message = f"NCCL used the link-local GID at index {gid['index']}, which crosses no router."
            yield finding("gid_link_local", gid["address"], message, "Give the rail an address.")
    if len(log["mtus"]) > 1:
        message = f"Queue pairs have the MTUs {listed(log['mtus'])}."
        yield finding("mtu_mismatch", "NCCL", message, "Give every rail the same MTU.")
    for host, count in log["port_errors"].items():
        message = f"A link went down: NCCL logged {counted(count, 'port error event')}."
        yield finding("link_flapping", host, message, f"Run {VERIFY} on the host, which names the port.")
    if log["errors"]:
        # Flushes follow the error that matters.
        error = next((error for error in log["errors"] if _cause(error["text"]) is not _FLUSHED), log["errors"][0])
        cause = _cause(f"{error['place']} {error['text']}")
        yield finding("nccl_error", error["host"], f"{cause.message} The log says: {error['text'][:300]}", cause.remedy)


def _transport(log: Log) -> Iterator[Finding]:
    if any(network.startswith("Socket") for network in log["networks"]):
        remedy = "Check NCCL_IB_HCA, and that the job sees /dev/infiniband and libibverbs."
        yield finding("nccl_tcp_fallback", "NCCL", "NCCL fell back to TCP.", remedy)
        return
    using, count, what = log["gpudirect_channels"], log["channels"], "network channels"
    if log["settings"].get("NCCL_NET_GDR_READ") == "0":  # it keeps GPUDirect from the sending side
        using, count, what = log["gpudirect_receiving_channels"], log["receiving_channels"], "receiving channels"
    if using < count:
        message = f"Only {using} of {count} {what} use GPUDirect."
        yield finding("gpudirect_unused", "NCCL", message, f"Run {VERIFY}, and check nccl_net_gdr_level.")
        return
    for host, devices in log["without_gpudirect"].items():
        message = f"NCCL has no GPUDirect for {listed(devices)}, so it copies through host memory."
        yield finding("gpudirect_unused", host, message, f"Run {VERIFY} on the host, which checks peermem and DMA-BUF.")


def _ports(log: Log, hcas: Hcas) -> Iterator[Finding]:
    for host, used in log["hcas"].items():
        wanted, layers = _planned(hcas, host), log["link_layers"][host]
        if wanted and wanted != set(used):
            message = f"NCCL used {listed(used) or 'no port'}, and the plan has {listed(sorted(wanted))}."
            yield finding("nccl_hca_mismatch", host, message, "Check that the job sees nccl.conf, and no override.")
        elif len(layers) > 1:
            fewer, more = sorted(layers, key=lambda layer: len(layers[layer]))
            message = f"NCCL took {listed(layers[fewer])} on {fewer} beside ports on {more}. The two cannot connect."
            yield finding("nccl_hca_mismatch", host, message, "Name only the rails in NCCL_IB_HCA, as site does.")
    for host, devices in log["unopened"].items():
        wanted = {name.partition(":")[0] for name in _planned(hcas, host)}
        # A container often sees the host's other devices, and may not open them.
        if missed := [device for device in devices if device in wanted or not wanted]:
            remedy = "If the job needs it, give its container the device's node in /dev/infiniband."
            yield finding("nccl_device_unopened", host, f"NCCL could not open {listed(missed)}.", remedy)


def _planned(hcas: Hcas, host: str) -> set[str]:
    planned = hcas.get(host) if isinstance(hcas, Mapping) else hcas
    return {name if ":" in name else f"{name}:1" for name in planned or []}


def _cause(text: str) -> Cause:
    return next(cause for cause in _CAUSES if re.search(cause.pattern, text))
