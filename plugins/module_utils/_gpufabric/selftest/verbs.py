"""A reliable queue pair that is connected to itself. Everything is freed when the process ends."""

from __future__ import annotations

import ctypes
import errno
import time
from ctypes import CFUNCTYPE, POINTER, addressof, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

from . import verbs_types as types
from .library import Announce, Library
from .model import CallError, Target

# From <infiniband/verbs.h>, under the same names without IBV_.
CONSTANTS = {
    "ACCESS_LOCAL_WRITE": 1,
    "ACCESS_REMOTE_WRITE": 2,
    "QPF_GRH_REQUIRED": 1,
    "QPT_RC": 2,
    "QPS_INIT": 1,
    "QPS_RTR": 2,
    "QPS_RTS": 3,
    "WR_RDMA_WRITE": 0,
    "QP_STATE": 1 << 0,
    "QP_ACCESS_FLAGS": 1 << 3,
    "QP_PKEY_INDEX": 1 << 4,
    "QP_PORT": 1 << 5,
    "QP_AV": 1 << 7,
    "QP_PATH_MTU": 1 << 8,
    "QP_TIMEOUT": 1 << 9,
    "QP_RETRY_CNT": 1 << 10,
    "QP_RNR_RETRY": 1 << 11,
    "QP_RQ_PSN": 1 << 12,
    "QP_MAX_QP_RD_ATOMIC": 1 << 13,
    "QP_MIN_RNR_TIMER": 1 << 15,
    "QP_SQ_PSN": 1 << 16,
    "QP_MAX_DEST_RD_ATOMIC": 1 << 17,
    "QP_DEST_QPN": 1 << 20,
}
_ACCESS = CONSTANTS["ACCESS_LOCAL_WRITE"] | CONSTANTS["ACCESS_REMOTE_WRITE"]
# By state, the attributes that entering it takes.
_STATES = {
    "INIT": "PKEY_INDEX PORT ACCESS_FLAGS",
    "RTR": "AV PATH_MTU DEST_QPN RQ_PSN MAX_DEST_RD_ATOMIC MIN_RNR_TIMER",
    "RTS": "TIMEOUT RETRY_CNT RNR_RETRY SQ_PSN MAX_QP_RD_ATOMIC",
}
_UNSUPPORTED = (errno.EOPNOTSUPP, errno.EPROTONOSUPPORT)
_KERNEL_ERRORS = {524: "ENOTSUPP"}  # not meant for programs, but NVIDIA's driver returns it
_ACK_TIMEOUT = 18  # about a second
_RETRIES = 7


class Loopback:
    def __init__(self, target: Target, announce: Announce) -> None:
        self._verbs = Library("libibverbs.so.1", announce)
        self._context = self._make("ibv_open_device", self._find(target["device"]))
        self._domain = self._make("ibv_alloc_pd", self._context)
        self._queue = self._make("ibv_create_cq", self._context, 2, None, None, 0)
        request = types.QueuePairRequest(
            send_cq=self._queue,
            recv_cq=self._queue,
            cap=types.Capacities(max_send_wr=1, max_recv_wr=1, max_send_sge=1, max_recv_sge=1),
            qp_type=CONSTANTS["QPT_RC"],
            sq_sig_all=1,
        )
        self._pair = self._make("ibv_create_qp", self._domain, byref(request))
        self._connect(target)

    def register(self, address: int, size: int) -> types.MemoryRegion:
        return _region(self._make("ibv_reg_mr", self._domain, c_void_p(address), c_size_t(size), _ACCESS))

    def register_dmabuf(self, address: int, size: int, descriptor: int) -> types.MemoryRegion:
        where = (c_uint64(0), c_size_t(size), c_uint64(address))
        return _region(self._make("ibv_reg_dmabuf_mr", self._domain, *where, descriptor, _ACCESS))

    def write(self, region: types.MemoryRegion, source: int, destination: int, size: int) -> None:
        """Post an RDMA write, and wait for it.

        Posting and polling are inline in the header, so they are called through the context's table.
        """
        operations = ctypes.cast(self._context, POINTER(types.Context)).contents.ops
        post = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)(operations.post_send)
        poll = CFUNCTYPE(c_int, c_void_p, c_int, c_void_p)(operations.poll_cq)
        segment = types.Segment(source, size, region.lkey)
        request = types.SendRequest(
            sg_list=addressof(segment),
            num_sge=1,
            opcode=CONSTANTS["WR_RDMA_WRITE"],
            remote_addr=destination,
            rkey=region.rkey,
        )
        self._verbs.announce("ibv_post_send")
        if status := post(self._pair, byref(request), byref(c_void_p())):
            raise CallError("ibv_post_send", _errno_name(status))
        self._verbs.announce("ibv_poll_cq")
        completion = types.Completion()
        while (count := poll(self._queue, 1, byref(completion))) == 0:
            time.sleep(0.001)
        if count < 0:
            raise CallError("ibv_poll_cq", f"status {count}")
        if completion.status:
            raise CallError("ibv_poll_cq", self._verbs.call("ibv_wc_status_str", c_char_p, completion.status).decode())

    def _find(self, name: str) -> c_void_p:
        count = c_int()
        devices = self._verbs.call("ibv_get_device_list", POINTER(c_void_p), byref(count))
        for position in range(count.value):
            device = c_void_p(devices[position])
            if self._verbs.call("ibv_get_device_name", c_char_p, device) == name.encode():
                return device
        raise CallError("ibv_get_device_list", "no such device")

    def _connect(self, target: Target) -> None:
        number, port = target["port"], types.PortAttributes()
        self._do("ibv_query_port", self._context, number, byref(port))
        path = types.Path(dlid=port.lid, port_num=number)
        # Some InfiniBand ports, such as virtual functions, need a global route header too.
        if target["gid_index"] is not None or port.flags & CONSTANTS["QPF_GRH_REQUIRED"]:
            index = target["gid_index"] or 0
            self._do("ibv_query_gid", self._context, number, index, byref(path.grh.dgid))
            path.is_global, path.grh.sgid_index, path.grh.hop_limit = 1, index, 64
        attributes = types.QueuePairAttributes(
            pkey_index=target["pkey_index"],
            port_num=number,
            qp_access_flags=_ACCESS,
            ah_attr=path,
            path_mtu=port.active_mtu,
            dest_qp_num=ctypes.cast(self._pair, POINTER(types.QueuePair)).contents.qp_num,
            max_dest_rd_atomic=1,
            max_rd_atomic=1,
            min_rnr_timer=12,
            timeout=_ACK_TIMEOUT,
            retry_cnt=_RETRIES,
            rnr_retry=_RETRIES,
        )
        for state, needs in _STATES.items():
            attributes.qp_state = CONSTANTS[f"QPS_{state}"]
            mask = sum(CONSTANTS[f"QP_{name}"] for name in ("STATE", *needs.split()))
            if status := self._verbs.call("ibv_modify_qp", c_int, self._pair, byref(attributes), mask):
                raise CallError(f"ibv_modify_qp to {state}", _errno_name(status))

    def _make(self, name: str, *arguments: object) -> c_void_p:
        made = self._verbs.call(name, c_void_p, *arguments)
        if not made:
            number = ctypes.get_errno()
            raise CallError(name, _errno_name(number), is_lack=name == "ibv_reg_dmabuf_mr" and number in _UNSUPPORTED)
        return c_void_p(made)

    def _do(self, name: str, *arguments: object) -> None:
        if status := self._verbs.call(name, c_int, *arguments):
            raise CallError(name, _errno_name(status))


def _region(pointer: c_void_p) -> types.MemoryRegion:
    return ctypes.cast(pointer, POINTER(types.MemoryRegion)).contents


def _errno_name(status: int) -> str:
    """Return the name of a call's error.

    Some calls return errno, and some return -1 and set it.
    """
    number = status if status > 0 else ctypes.get_errno()
    return {**errno.errorcode, **_KERNEL_ERRORS}.get(number, f"error {number}")
