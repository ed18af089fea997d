"""What NCCL would do with a given nccl.conf, against what was planned: by effect, not by text."""

from __future__ import annotations

from ..common import Version, listed
from ..findings import SITE, Finding, finding
from ..settings.nccl_keys import GID_INDEX, HCA
from ..settings.variables import Settings
from . import nccl_model
from .gids import GidPlan, describe
from .ports import Port, names

REWRITE = f"Run {SITE}; a file that this collection did not write needs nccl_adopt=true."


def judge(
    text: str | None,
    ports: list[Port],
    rails: list[Port],
    needed: list[Port],
    hca: str,
    gids: GidPlan,
    settings: Settings,
) -> list[Finding]:
    """Return the faults of an nccl.conf, as NCCL would read it.

    `text` is None for a file that does not exist. Every rail is taken as active, and those `needed` must be used.
    """
    active = [port for port in ports if port.is_active or port in rails]
    # The operator's own prefix may take more than the rails, and was warned about.
    allowed = list(filter(nccl_model.parse_hca(hca).takes, active))
    found: dict[tuple[str, str], Finding] = {}
    for version in nccl_model.versions_from(settings.nccl_min_version):
        environment = nccl_model.parse_conf(text or "", version)
        used = nccl_model.used_ports(environment, active, version)
        faults = _port_faults(used, needed, allowed, environment, settings)
        subject = settings.nccl_conf_path
        lead = f"{subject} does not exist, so" if text is None else f"With {subject},"
        results = []
        if faults:
            results.append(finding("nccl_conf_drift", subject, f"{lead} {_nccl(version)} {listed(faults)}.", REWRITE))
        for port, index in gids.misses(environment, version).items():
            message = f"{lead} {_nccl(version)} uses {describe(port, index)}, not {gids.targets[port]}."
            results.append(finding("gid_mismatch", port.name, message, REWRITE))
        if (
            version < nccl_model.AUTO_GID_SINCE
            and not gids.targets
            and nccl_model.integer(environment, GID_INDEX, 0) < 0
        ):
            message = f"{_nccl(version)} cannot connect with a negative {GID_INDEX}, even on InfiniBand."
            results.append(finding("gid_mismatch", subject, message, REWRITE))
        for result in results:
            found.setdefault((result.id, result.subject), result)
    return list(found.values())


def _nccl(version: Version) -> str:
    return "NCCL " + ".".join(map(str, version))


def _port_faults(
    used: list[Port], needed: list[Port], allowed: list[Port], environment: nccl_model.Environment, settings: Settings
) -> list[str]:
    lost = [port for port in needed if port not in used]
    extra = [port for port in used if port not in allowed]
    faults = []
    if not used:
        faults.append(f"finds no device in {HCA}={environment.get(HCA, '')!r} and falls back to TCP")
    elif lost:
        faults.append(f"leaves out {names(lost)}")
    if extra:
        faults.append(f"also uses {names(extra)}")
    return faults + [f"uses TCP because of {key}" for key in keys_that_force_tcp(environment, settings)]


def keys_that_force_tcp(environment: nccl_model.Environment, settings: Settings) -> list[str]:
    """Return the keys that turn RDMA off, unless the operator asked for that in nccl_settings."""
    turned_off = {
        "NCCL_IB_DISABLE": nccl_model.integer(environment, "NCCL_IB_DISABLE", 0) != 0,
        "NCCL_NET": environment.get("NCCL_NET", "").lower() == "socket",
    }
    return [key for key, off in turned_off.items() if off and key not in settings.nccl_settings]
