"""The structures of <infiniband/verbs.h> that the self-test uses. A test compares them with the header.

A field whose name starts with an underscore stands for members that are not used. Those that only the library
allocates end after the last member that is read.
"""

from __future__ import annotations

from ctypes import Structure, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p


class Operations(Structure):
    """struct ibv_context_ops"""

    _fields_ = (
        ("_before_poll", c_void_p * 11),
        ("poll_cq", c_void_p),
        ("_before_post", c_void_p * 13),
        ("post_send", c_void_p),
    )


class Context(Structure):
    """struct ibv_context"""

    _fields_ = (
        ("device", c_void_p),
        ("ops", Operations),
    )


class MemoryRegion(Structure):
    """struct ibv_mr"""

    _fields_ = (
        ("context", c_void_p),
        ("pd", c_void_p),
        ("addr", c_void_p),
        ("length", c_size_t),
        ("handle", c_uint32),
        ("lkey", c_uint32),
        ("rkey", c_uint32),
    )


class QueuePair(Structure):
    """struct ibv_qp"""

    _fields_ = (
        ("_pointers", c_void_p * 6),
        ("handle", c_uint32),
        ("qp_num", c_uint32),
    )


class PortAttributes(Structure):
    """struct ibv_port_attr"""

    _fields_ = (
        ("state", c_int),
        ("max_mtu", c_int),
        ("active_mtu", c_int),
        ("_counts", c_uint32 * 5),
        ("pkey_tbl_len", c_uint16),
        ("lid", c_uint16),
        ("_between", c_uint8 * 10),
        ("link_layer", c_uint8),
        ("flags", c_uint8),
        ("_rest", c_uint8 * 80),
    )


class Capacities(Structure):
    """struct ibv_qp_cap"""

    _fields_ = (
        ("max_send_wr", c_uint32),
        ("max_recv_wr", c_uint32),
        ("max_send_sge", c_uint32),
        ("max_recv_sge", c_uint32),
        ("max_inline_data", c_uint32),
    )


class QueuePairRequest(Structure):
    """struct ibv_qp_init_attr"""

    _fields_ = (
        ("qp_context", c_void_p),
        ("send_cq", c_void_p),
        ("recv_cq", c_void_p),
        ("srq", c_void_p),
        ("cap", Capacities),
        ("qp_type", c_int),
        ("sq_sig_all", c_int),
    )


class GlobalRoute(Structure):
    """struct ibv_global_route"""

    _fields_ = (
        ("dgid", c_uint64 * 2),
        ("flow_label", c_uint32),
        ("sgid_index", c_uint8),
        ("hop_limit", c_uint8),
        ("traffic_class", c_uint8),
    )


class Path(Structure):
    """struct ibv_ah_attr"""

    _fields_ = (
        ("grh", GlobalRoute),
        ("dlid", c_uint16),
        ("sl", c_uint8),
        ("src_path_bits", c_uint8),
        ("static_rate", c_uint8),
        ("is_global", c_uint8),
        ("port_num", c_uint8),
    )


class QueuePairAttributes(Structure):
    """struct ibv_qp_attr"""

    _fields_ = (
        ("qp_state", c_int),
        ("cur_qp_state", c_int),
        ("path_mtu", c_int),
        ("path_mig_state", c_int),
        ("qkey", c_uint32),
        ("rq_psn", c_uint32),
        ("sq_psn", c_uint32),
        ("dest_qp_num", c_uint32),
        ("qp_access_flags", c_uint32),
        ("cap", Capacities),
        ("ah_attr", Path),
        ("alt_ah_attr", Path),
        ("pkey_index", c_uint16),
        ("alt_pkey_index", c_uint16),
        ("en_sqd_async_notify", c_uint8),
        ("sq_draining", c_uint8),
        ("max_rd_atomic", c_uint8),
        ("max_dest_rd_atomic", c_uint8),
        ("min_rnr_timer", c_uint8),
        ("port_num", c_uint8),
        ("timeout", c_uint8),
        ("retry_cnt", c_uint8),
        ("rnr_retry", c_uint8),
        ("alt_port_num", c_uint8),
        ("alt_timeout", c_uint8),
        ("rate_limit", c_uint32),
    )


class Segment(Structure):
    """struct ibv_sge"""

    _fields_ = (
        ("addr", c_uint64),
        ("length", c_uint32),
        ("lkey", c_uint32),
    )


class SendRequest(Structure):
    """struct ibv_send_wr"""

    _fields_ = (
        ("wr_id", c_uint64),
        ("next", c_void_p),
        ("sg_list", c_void_p),
        ("num_sge", c_int),
        ("opcode", c_int),
        ("send_flags", c_uint32),
        ("imm_data", c_uint32),
        ("remote_addr", c_uint64),
        ("rkey", c_uint32),
        ("_rest", c_uint8 * 76),
    )


class Completion(Structure):
    """struct ibv_wc"""

    _fields_ = (
        ("wr_id", c_uint64),
        ("status", c_int),
        ("opcode", c_int),
        ("vendor_err", c_uint32),
        ("_rest", c_uint8 * 28),
    )
