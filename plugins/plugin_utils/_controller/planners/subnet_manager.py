"""OpenSM, under the collection's own units, so that any package of it will do."""

from __future__ import annotations

import fnmatch
import hashlib
import json

from ....module_utils._gpufabric import managed_files, paths
from ....module_utils._gpufabric.common import InputError, listed
from ....module_utils._gpufabric.documents import to_document
from ....module_utils._gpufabric.fabric.ports import Port
from ..infiniband import partitions
from ..infiniband.survey import manager_ports, service_of
from ..install import packages
from ..install.package import Package
from ..work.host import ManagerRecord, Subnet
from ..work.items import Command
from ..work.step import Step

_FIRST_PRIORITY = 14  # 15 is left for a manager that must win
_SERVICES = "gpufabric-opensm-*"
_XDR_RATE = 800


def plan(step: Step) -> None:
    host, subnet = step.host, step.host.subnet
    if subnet is None:
        _stop_others(step, [])
        for path in (managed_files.OPENSM_CONF.path, managed_files.PARTITIONS.path):
            step.delete(path)
        for path in (paths.MANAGER_APPLIED, paths.MANAGER_RECORD):
            step.delete_record(path)
        return
    if not host.facts["os"]["systemd"]:
        raise InputError("A subnet manager needs a running host, with systemd.")
    ports = manager_ports(host.facts, host.settings)
    priority = host.settings.subnet_manager_priority
    if priority is None:
        priority = max(_FIRST_PRIORITY - subnet.position, 0)
    if tools := packages.missing(host.facts, [Package("infiniband-diags")]):
        packages.install_from_distribution(step, "diagnostics", tools)
        step.notes.append("With infiniband-diags, the fabric is asked for a manager that is there already.")
        return
    for port in ports:
        _require_free(step, port, priority, subnet)
    _replace_packaged_service(step)
    packages.install_from_distribution(step, "opensm", packages.missing(host.facts, [Package("opensm")]))
    _stop_others(step, ports)
    _write(step, ports, priority, subnet)
    _run(step, ports)


def _require_free(step: Step, port: Port, priority: int, subnet: Subnet) -> None:
    answer = step.host.facts.get("subnet_managers", {}).get(port.name)
    if answer is None and (port.rate or 0) >= _XDR_RATE:
        raise InputError(
            f"{port.name} is an XDR port, which has several planes and cannot run OpenSM. Use the switch's own subnet"
            " manager or UFM, and empty the managers' group."
        )
    if answer is None:
        raise InputError(
            f"{port.name} cannot ask whether the fabric has a manager, so none is started. Check its link, and try"
            f" `smpquery -C {port.device} -P {port.number} -D nodeinfo 0,{port.number}`."
        )
    recorded = step.host.stored(paths.MANAGER_RECORD, ManagerRecord).get("hosts", {})
    ours = {guid for guids in (*subnet.hosts.values(), *recorded.values()) for guid in guids["managing"]}
    is_packaged = answer["guid"] == port.guid and bool(_running_packaged_services(step))
    is_first_manager = not (recorded or _running_packaged_services(step) or step.host.settings.subnet_manager_take_over)
    if answer.get("was_managed") and port.is_active and is_first_manager and subnet.position == 0:
        raise InputError(
            f"A manager has configured {port.name}, and does not answer now, so it may only be slow. If it is gone,"
            " set subnet_manager_take_over=true."
        )
    if answer["guid"] is None or (answer["guid"] in ours and not is_packaged):
        return
    found = f"The fabric of {port.name} has a manager already, at {answer['guid']} with priority {answer['priority']}"
    if not step.host.settings.subnet_manager_take_over:
        raise InputError(
            f"{found}. To replace it, set subnet_manager_take_over=true. To keep it, empty the managers' group."
        )
    if not is_packaged and subnet.position == 0 and priority <= (answer["priority"] or 0):
        raise InputError(f"{found}, which {priority} does not beat. Stop it, or raise subnet_manager_priority.")


def _running_packaged_services(step: Step) -> list[str]:
    services = step.host.facts["services"]
    return [name for name in managed_files.PACKAGED_OPENSM if name in services and services[name]["active"]]


def _replace_packaged_service(step: Step) -> None:
    """Disable OpenSM's own unit before its package is installed, so that no boot can start it."""
    running = _running_packaged_services(step)
    if running and not step.host.settings.subnet_manager_take_over:
        raise InputError(f"{listed(running)} runs on this host. To replace it, set subnet_manager_take_over=true.")
    for override in managed_files.PACKAGED_OPENSM.values():
        step.want(override)
    for name in running:
        step.add(Command("stop_packaged", f"stop {name}", ["systemctl", "stop", name], subject=name))


def _stop_others(step: Step, ports: list[Port]) -> None:
    for name in fnmatch.filter(step.host.facts["services"], _SERVICES):
        if name not in map(service_of, ports):
            step.add(Command("stop_manager", f"stop {name}", ["systemctl", "disable", "--now", name], subject=name))
            step.delete(f"/etc/systemd/system/{name}.service")


def _write(step: Step, ports: list[Port], priority: int, subnet: Subnet) -> None:
    settings = step.host.settings
    declared = []
    placed: set[str] = set()
    for partition in settings.subnet_manager_partitions:
        names = [name for name in subnet.members[partition["pkey"]] if name in subnet.hosts]
        guids = sorted(f"0x{guid.replace(':', '')}" for name in names for guid in subnet.hosts[name]["ports"])
        key = f"0x{partition['pkey']:04x}"
        declared.append({"name": partition["name"], "pkey": key, "guids": guids, "is_first": placed.isdisjoint(names)})
        placed.update(names)
    default = settings.subnet_manager_default_partition if declared else "full"
    step.want(managed_files.PARTITIONS, {"default": default, "partitions": declared})
    partitions.validate(step.files[managed_files.PARTITIONS.path])
    step.want(managed_files.OPENSM_CONF, {"priority": priority, "routing": list(settings.subnet_manager_routing)})
    for port in ports:
        name = service_of(port)
        guid = name.rpartition("-")[2]
        step.want(managed_files.OPENSM_UNIT.named(guid), {"name": name, "guid": f"0x{guid}"})
    others = "".join(text for path, text in step.files.items() if path != managed_files.PARTITIONS.path)
    digests = {"partitions": _digest(step.files[managed_files.PARTITIONS.path]), "settings": _digest(others)}
    step.write(paths.MANAGER_RECORD, to_document({**digests, "hosts": subnet.hosts}))
    if subnet.unknown:
        step.notes.append(f"No run has reached {listed(subnet.unknown)}, so no partition has their ports yet.")


def _run(step: Step, ports: list[Port]) -> None:
    host = step.host
    record, applied = step.files[paths.MANAGER_RECORD], host.stored(paths.MANAGER_APPLIED, ManagerRecord)
    is_applied, keeps_settings = (
        record == to_document(applied),
        json.loads(record)["settings"] == applied.get("settings"),
    )
    for port in ports:
        name = service_of(port)
        service = host.facts["services"].get(name)
        is_running = service is not None and service["enabled"] and service["active"]
        if is_running and is_applied:
            continue
        # A reload reads the partitions, and leaves the fabric with its master.
        verb = "reload" if is_running and keeps_settings else "restart"
        step.add(Command(f"{verb}_manager", f"{verb} {name}", ["systemctl", verb, name], subject=name))
        argv = ["sminfo", "-C", port.device, "-P", str(port.number), "-D", "0"]
        step.add(Command("await_manager", f"wait for {name}", argv, subject=name))
    if not is_applied:
        step.mark_applied("finish", paths.MANAGER_RECORD, paths.MANAGER_APPLIED)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
