"""The limit on locked memory. RDMA pins every buffer that it uses."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..facts import Facts
from ..findings import SITE, Finding, error_if, finding

_RUN_SITE = f"Run {SITE} with host_tuning_memlock=true, which is the default."
_LEAST_BYTES = 2**30  # below this, NCCL's own buffers may not fit
_UNLIMITED = (None, "unlimited", "infinity")


def check_memlock(facts: Facts) -> Iterator[Finding]:
    limits = facts["memlock"]
    login = limits.get("login", limits["pam"])
    if _is_limited(facts, login, unit=1024):
        # What a login inherits where PAM sets nothing is not known, nor whether a job's user has a limit of its own.
        is_certain = login != "default" and not limits.get("pam_exceptions")
        shown = f"{login} KiB" if str(login).isdecimal() else login
        message = f"The locked-memory limit of login sessions is {shown}, and RDMA pins every buffer."
        yield finding("memlock_limited", "pam", message, _RUN_SITE, error_if(is_certain and _is_small(login, 1024)))
    units, default = limits.get("units", {}), limits["systemd"]
    if _is_limited(facts, default):
        reaches_jobs = "slurmd" not in units and (default != "default" or limits.get("inheriting"))
        message = f"The locked-memory limit of services such as slurmd is {default}, and RDMA pins every buffer."
        yield finding("memlock_limited", "systemd", message, _RUN_SITE, error_if(reaches_jobs and _is_small(default)))
    for service, limit in units.items():
        if _is_limited(facts, limit):
            message = f"The unit of {service} limits its jobs' locked memory to {limit}, and RDMA pins every buffer."
            remedy = f"Set LimitMEMLOCK=infinity with `systemctl edit {service}`, and restart it."
            yield finding("memlock_limited", service, message, remedy, error_if(_is_small(limit)))


def is_too_small(facts: Facts, limit: str | None) -> bool:
    """Return whether a limit in bytes, or as systemd spells one, keeps a job from running."""
    return _is_limited(facts, limit) and _is_small(limit)


def _is_limited(facts: Facts, limit: str | None, unit: int = 1) -> bool:
    """Return whether a limit on locked memory would restrict a job.

    Some sites set most of the RAM as the limit, which leaves a job all that it can use.
    """
    memory = (facts.get("memory_mib") or 0) * 2**20
    return limit not in _UNLIMITED and not 0 < memory <= 2 * _bytes(limit, unit)


def _is_small(limit: str | None, unit: int = 1) -> bool:
    return _bytes(limit, unit) < _LEAST_BYTES


def _bytes(limit: str | None, unit: int) -> int:
    """Return a limit in bytes.

    The kernel's and systemd's defaults are 8 MiB at most, and count as 0.
    """
    size = re.fullmatch(r"([0-9]{1,20})([KMGT]?)", limit or "")
    return int(size[1]) * unit << 10 * " KMGT".index(size[2] or " ") if size else 0
