"""The error counters that are read, and how fast each may grow.

The limits by the hour are NVSentinel's. Those by the window are set so that one event, such as the reboot of a switch,
stays below them.
"""

from __future__ import annotations

from typing import NamedTuple

HOUR = 3600
WINDOW_SECONDS = 12 * HOUR


class Limit(NamedTuple):
    growth: int
    seconds: int  # over a longer time, more is allowed in proportion
    severity: str


LINK_DOWNED = "link_downed"
CARRIER_DOWN = "carrier_down_count"  # of a RoCE port's interface, which also counts each reconfiguration
FLAPS = {LINK_DOWNED: [Limit(3, WINDOW_SECONDS, "error")], CARRIER_DOWN: [Limit(10, WINDOW_SECONDS, "error")]}
# Bringing a host up takes its links down a few times.
FLAPS_AT_BOOT = 2
PHYSICAL = {
    "symbol_error": [Limit(121, HOUR, "error"), Limit(10, WINDOW_SECONDS, "warning")],
    "link_error_recovery": [Limit(3, WINDOW_SECONDS, "warning")],
    "port_rcv_errors": [Limit(10 * HOUR, HOUR, "warning")],
    "local_link_integrity_errors": [Limit(1, WINDOW_SECONDS, "error")],
    "excessive_buffer_overrun_errors": [Limit(1, WINDOW_SECONDS, "error")],
}
_LOST_PACKETS, _TIMEOUTS = [Limit(100_000, WINDOW_SECONDS, "warning")], [Limit(HOUR, HOUR, "warning")]
# From hw_counters. On RoCE these are the signs of lost packets.
TRANSPORT = {
    **dict.fromkeys(("out_of_sequence", "packet_seq_err", "roce_adp_retrans"), _LOST_PACKETS),
    "local_ack_timeout_err": _TIMEOUTS,
    # Broadcom's and then Pollara's names for the same, and for a connection that was given up.
    **dict.fromkeys(("oos_drop_count", "seq_err_naks_rcvd", "req_rx_pkt_seq_err"), _LOST_PACKETS),
    **dict.fromkeys(("to_retransmits", "tx_rdma_ack_timeout"), _TIMEOUTS),
    **dict.fromkeys(("max_retry_exceeded", "req_tx_retry_excd_err"), _TIMEOUTS),
    # Intel's and then EFA's.
    **dict.fromkeys(("ip4InDiscards", "ip6InDiscards", "rx_drops"), _LOST_PACKETS),
    **dict.fromkeys(("retrans_timeout_events", "unresponsive_remote_events"), _TIMEOUTS),
    "unrecoverable_err": [Limit(1, WINDOW_SECONDS, "warning")],
}
REORDERING = ("out_of_sequence", "packet_seq_err")  # on InfiniBand, adaptive routing causes these
AER = {
    "correctable": [Limit(1000, WINDOW_SECONDS, "warning")],
    "nonfatal": [Limit(10, WINDOW_SECONDS, "warning")],
    "fatal": [Limit(1, WINDOW_SECONDS, "error")],
}
LIMITS = {**FLAPS, **PHYSICAL, **TRANSPORT, **AER}

# InfiniBand's counters are narrow, and stop when they are full.
FULL = {LINK_DOWNED: 255, "symbol_error": 65535, "link_error_recovery": 255, "port_rcv_errors": 65535}
