"""The error counters that are read, each with the growth in WINDOW_SECONDS that counts as a fault.

No vendor publishes such limits. These are set so that one event, such as a switch's reboot, stays below them.
"""

WINDOW_SECONDS = 12 * 3600

LINK_DOWNED = "link_downed"
PHYSICAL = {
    "symbol_error": 10,
    "link_error_recovery": 3,
    "port_rcv_errors": 10,
    "local_link_integrity_errors": 3,
    "excessive_buffer_overrun_errors": 3,
}
# From hw_counters. On RoCE these are the signs of lost packets.
TRANSPORT = {
    "out_of_sequence": 100_000,
    "packet_seq_err": 100_000,
    "roce_adp_retrans": 100_000,
    "local_ack_timeout_err": 1000,
}
AER = {"correctable": 1000, "nonfatal": 10, "fatal": 1}
LIMITS = {LINK_DOWNED: 3, **PHYSICAL, **TRANSPORT, **AER}

# InfiniBand's counters are narrow, and stop when they are full.
FULL = {LINK_DOWNED: 255, "symbol_error": 65535, "link_error_recovery": 255, "port_rcv_errors": 65535}
