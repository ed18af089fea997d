"""The lock that lets one run at a time change a host.

A run that is killed leaves its lock behind. On the same controller the next run sees that the process is gone.
Elsewhere it waits for the lock to expire.
"""

from __future__ import annotations

import getpass
import hashlib
import os
import socket
import time
from typing import TypedDict

from ansible import constants

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import InputError, printable
from ..module_utils._gpufabric.documents import to_document
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.lookups import text_of
from ..module_utils._gpufabric.probe.tree import Tree
from ..module_utils._gpufabric.records import unless_damaged
from ..module_utils._gpufabric.settings.variables import Settings
from ._action import Action

_LEASE_SECONDS = 3600  # longer than any one task
_RENEW_SECONDS = 600


class _Holder(TypedDict):
    run: str
    who: str
    controller: str  # equal for processes that can see each other
    pid: int
    since: int
    expires: int


class RunLock:
    def __init__(self, action: Action) -> None:
        self._action = action
        # Each ansible-playbook makes a directory of its own. One host can be in an inventory under two names.
        self._run = _digest(socket.gethostname(), constants.DEFAULT_LOCAL_TMP, action.variables["inventory_hostname"])

    def require_free(self, facts: Facts) -> None:
        """Stop if another run holds the lock."""
        self._refuse_other(text_of(facts, paths.RUN_LOCK))

    def hold(self, facts: Facts, settings: Settings, taken_at: int) -> int:
        """Take the lock, or renew it if that is due. Return when it was last written."""
        now = int(time.time())
        if now - taken_at < _RENEW_SECONDS:
            return taken_at
        lease = _LEASE_SECONDS + _RENEW_SECONDS + (settings.rdma_drain_timeout if settings.rdma_drain else 0)
        holder: _Holder = {
            "run": self._run,
            "who": f"{_user()}@{socket.gethostname()}",
            "controller": _controller(),
            "pid": os.getppid(),
            "since": now,
            "expires": now + lease,
        }
        seen = text_of(facts, paths.RUN_LOCK)
        while True:
            self._refuse_other(seen)
            arguments = {"replaces": [self._run, *filter(None, [seen])], "content": to_document(holder)}
            seen = self._action.call("rdma_lock", arguments)["other"]
            if not seen:
                return now

    def release(self) -> None:
        self._action.call("rdma_lock", {"replaces": [self._run]})

    def _refuse_other(self, text: str) -> None:
        holder = _read(text)
        if holder is None or holder["run"] == self._run or not _is_alive(holder):
            return
        since, expires = (
            time.strftime("%H:%M UTC", time.gmtime(when)) for when in (holder["since"], holder["expires"])
        )
        raise InputError(
            f"Another run is changing this host: {printable(holder['who'])}, process {holder['pid']}, last seen at"
            f" {since}. Wait for it to end. If it was killed, its lock expires at {expires}, or you can delete"
            f" {paths.RUN_LOCK} on the host."
        )


def _read(text: str) -> _Holder | None:
    """Return the host's lock. A damaged one, as after a power cut, counts as none."""
    holder = unless_damaged(text, _Holder)
    return holder if holder and 0 < holder["pid"] < 2**31 else None


def _is_alive(holder: _Holder) -> bool:
    if holder["expires"] < time.time():
        return False
    if holder["controller"] == _controller():
        try:
            os.kill(holder["pid"], 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            pass  # it is another user's
    return True


def _controller() -> str:
    here = Tree()
    return _digest(socket.gethostname(), here.value("/proc/sys/kernel/random/boot_id"), here.link("/proc/self/ns/pid"))


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
