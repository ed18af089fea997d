"""Settings, paths and the text of files, written anew from what a plan reads in them."""

from __future__ import annotations

import posixpath
import re

from .. import managed_files, paths
from ..fabric import nccl_conf
from ..jobs.shared_file import MADE_BY_US
from ..settings import nccl_keys
from .pseudonyms import Pseudonyms

_DEVICE_KEYS = {
    *("NCCL_IB_HCA", "NCCL_SOCKET_IFNAME", "UCX_NET_DEVICES"),
    *("NVSHMEM_HCA_LIST", "NVSHMEM_HCA_PREFIX", "MC_TE_FILTERS"),
}
_SUBNET_KEYS = {"NCCL_IB_ADDR_RANGE", "NVSHMEM_IB_ADDR_RANGE", "UCX_IB_ROCE_SUBNETS"}
_PATH_KEYS = {*paths.FILE_KEYS, paths.CONF_KEY, "UCX_CONFIG_DIR"}
_KNOWN_KEYS = {
    *nccl_keys.KNOWN,
    *_DEVICE_KEYS,
    *_SUBNET_KEYS,
    *_PATH_KEYS,
    *("UCX_IB_GID_INDEX", "UCX_IB_TRAFFIC_CLASS", "MC_GID_INDEX", "MC_IB_TC", "WITH_NVIDIA_PEERMEM"),
    *("UCX_IB_PKEY", "NVSHMEM_IB_PKEY_INDEX", "MC_PKEY_INDEX", "CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING"),
    *("NVSHMEM_IB_GID_INDEX", "NVSHMEM_IB_ADDR_FAMILY", "NVSHMEM_IB_TRAFFIC_CLASS", "NVSHMEM_IB_ENABLE_IBGDA"),
}
_PLAIN_VALUE = re.compile(
    r"(-?[0-9]{1,9}(,[0-9]{1,2})*|0[xX][0-9a-fA-F]{1,4}|AF_INET6?"
    r"|(?i:LOC|NVL|NVB|C2C|PIX|PXB|P2C|PXN|PHB|SYS|IB|Socket|auto|all|LL|TRACE))?"
)
_PUBLIC_PATHS = {
    *(path for path in managed_files.PATTERNS if "*" not in path),
    *(paths.NCCL_CONF, paths.DEFAULT_TOPOLOGY, paths.PODMAN_DEFAULT_MOUNTS, posixpath.dirname(paths.UCX_CONF)),
    *("/etc/environment", "/etc/profile", "/etc/bash.bashrc", "/etc/bashrc"),
    *("/etc/default/slurmd", "/etc/sysconfig/slurmd"),
}
_PCI_ADDRESS = re.compile(r"([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"(\ufeff?\s*(?:export\s+)?)([A-Za-z_]\w*)(\s*=)(.*)", re.DOTALL)
_AROUND_A_VALUE = " \t\"'"


class MaskedText:
    def __init__(self, pseudonyms: Pseudonyms) -> None:
        self._pseudonyms = pseudonyms

    def path(self, path: str) -> str:
        return path if path in _PUBLIC_PATHS else f"/{self._pseudonyms.token('path', path)}"

    def device(self, name: str) -> str:
        """Mask a device with or without its port, an interface, or a PCI address."""
        if _PCI_ADDRESS.fullmatch(name):
            return name
        device, colon, port = name.partition(":")
        return self._pseudonyms.name(device) + colon + (port if re.fullmatch(r"[0-9:]{0,8}", port) else "x")

    def devices(self, value: str) -> str:
        """Mask a list in the grammar of NCCL_IB_HCA."""
        return re.sub(r"[^,^=\s]+", lambda name: self.device(name[0]), value)

    def key(self, key: str) -> str:
        if key in _KNOWN_KEYS:
            return key
        prefix = "NCCL" if key.startswith("NCCL_") else "KEY"
        return self._pseudonyms.token(prefix, key).replace("-", "_").upper()

    def value(self, key: str, value: str) -> str:
        if set("$`") & set(value):
            return "$"  # a shell would expand it, so no check goes by it
        if key == "CUDA_VISIBLE_DEVICES" and not _PLAIN_VALUE.fullmatch(value):
            return ",".join(self._pseudonyms.token("value", gpu) for gpu in value.split(","))
        if key in _DEVICE_KEYS:
            return self.devices(value)
        if key in _SUBNET_KEYS:
            return re.sub(r"[^,^]+", lambda subnet: self._subnet(subnet[0]), value)
        if key in _PATH_KEYS and value.startswith("/"):
            return self.path(value)
        if key in _KNOWN_KEYS and _PLAIN_VALUE.fullmatch(value):
            return value
        return self._pseudonyms.token("value", value)

    def file(self, text: str) -> str:
        """Mask a file line for line. An assignment keeps the spacing, quotes and line end that NCCL would misread."""
        return "\n".join(map(self._line, text.split("\n")))

    def _line(self, line: str) -> str:
        content, end = line.removesuffix("\r"), "\r" if line.endswith("\r") else ""
        if "\0" in content or "\r" in content:
            return "#\0"  # such a file is refused
        if assignment := _ASSIGNMENT.fullmatch(content):
            before, key, equals, rest = assignment.groups()
            return f"{before}{self.key(key)}{equals}{self._spelled_value(key, rest)}{end}"
        return self._comment(content.strip("\ufeff \t")) + end

    def _spelled_value(self, key: str, spelled: str) -> str:
        quoted, comment, __ = spelled.partition(" #")
        value = quoted.strip(_AROUND_A_VALUE)
        start = len(quoted) - len(quoted.lstrip(_AROUND_A_VALUE))
        return quoted[:start] + self.value(key, value) + quoted[start + len(value) :] + comment

    def _comment(self, line: str) -> str:
        if line in ("", nccl_conf.END, MADE_BY_US):
            return line
        if marker := re.match(rf"# {re.escape(paths.MARKER)}( \(schema [0-9]{{1,3}}\))?", line):
            return marker[0]
        if line.startswith(nccl_conf.OWNED):
            return nccl_conf.OWNED + " ".join(map(self.key, line.removeprefix(nccl_conf.OWNED).split()))
        return f"# {nccl_conf.PROFILE_NOTE}" if nccl_conf.PROFILE_NOTE in line else "#"

    def _subnet(self, text: str) -> str:
        try:
            return self._pseudonyms.network(text) if "/" in text else self._pseudonyms.interface_address(text)
        except ValueError:
            return self._pseudonyms.token("value", text)
