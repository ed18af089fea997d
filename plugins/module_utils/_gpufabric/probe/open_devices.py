"""Which GPU or RDMA device a process holds."""

from __future__ import annotations

import os
import re
import stat

from .tree import Tree

# A chroot puts its own path first, and the kernel appends a word to a node that has been made anew.
_DEVICE_PATH = re.compile(
    r".*/dev/(nvidia[0-9]+|nvidia-uvm|kfd|infiniband/uverbs[0-9]+|vfio/(noiommu-|devices/vfio)?[0-9]+)( \(deleted\))?"
    r"|anon_inode:\[vfio-device\]"
)
_DYNAMIC_MAJORS = re.compile(r"^ *([0-9]+) (?:nvidia-uvm|kfd|infiniband_verbs|vfio|vfio-dev)$", re.MULTILINE)
# Other nodes share these majors: nvidiactl and nvidia-modeset the first, and umad and issm the second.
_MINORS_BY_FIXED_MAJOR = {195: range(254), 231: range(192, 224)}
_REMOTE_MOUNT = re.compile(
    r"^(?:\S+ ){4}(\S+) .* - (?:nfs|lustre|cifs|smb|ceph|gpfs|beegfs|weka|fuse|9p)", re.MULTILINE
)
_MOUNTED_GPU = re.compile(r"^(?:\S+ ){4}(/dev/nvidia[0-9]+) ", re.MULTILINE)


class OpenDevices:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        character_devices = (tree.text("/proc/devices") or "").partition("Block devices:")[0]
        self._majors = set(map(int, _DYNAMIC_MAJORS.findall(character_devices)))

    def held_by(self, pid: str) -> str | None:
        """Return the name of the first such device that the process has open, or that Docker has given it."""
        tree = self._tree
        directory = f"/proc/{pid}"
        numbers = tree.names(f"{directory}/fd")
        if not numbers:
            # Once the main thread has ended, only the other threads show the process's files.
            directory = f"/proc/{pid}/task/{(tree.names(f'/proc/{pid}/task') or [pid])[-1]}"
            numbers = tree.names(f"{directory}/fd")
        targets = {path: tree.link(path) or "" for path in (f"{directory}/fd/{number}" for number in numbers)}
        if named := next(filter(_DEVICE_PATH.fullmatch, targets.values()), None):
            return named
        if not targets:
            return None
        mounts = tree.text(f"{directory}/mountinfo") or ""
        return self._by_device_number(targets, mounts) or self._in_docker(directory, mounts)

    def _by_device_number(self, targets: dict[str, str], mounts: str) -> str | None:
        # A stat of a file whose server is down would hang.
        remote = tuple(f"{point}/" for point in _REMOTE_MOUNT.findall(mounts))
        for path, target in targets.items():
            status = self._tree.stat(path) if target.startswith("/") and not target.startswith(remote) else None
            if status and stat.S_ISCHR(status.st_mode):
                major, minor = os.major(status.st_rdev), os.minor(status.st_rdev)
                if minor in _MINORS_BY_FIXED_MAJOR[major] if major in _MINORS_BY_FIXED_MAJOR else major in self._majors:
                    return target
        return None

    def _in_docker(self, directory: str, mounts: str) -> str | None:
        """Return the GPU that Docker has given a process's container.

        A reload of systemd takes the GPUs from a container of `docker run --gpus`, even if it has none open.
        """
        gpu = _MOUNTED_GPU.search(mounts)
        cgroup = (self._tree.text(f"{directory}/cgroup") or "") if gpu else ""
        # The GPU Operator's own pods have GPUs for the life of the host.
        return f"{gpu[1]} in a Docker container" if gpu and "docker" in cgroup and "kubepods" not in cgroup else None
