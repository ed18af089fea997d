"""The part of `gpufabric apply` that names and addresses the rails and sets their QoS, where site has not."""

from __future__ import annotations

import contextlib
import functools
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from http.client import HTTPException
from pathlib import Path
from typing import Callable

from .. import limits, managed_files, paths, writer
from ..common import InputError, listed
from ..documents import from_json
from ..fabric import broadcom
from ..fabric.plan import make_plan
from ..fabric.qos import lacks_traffic_class, physical_interfaces, qos_faults, why_unreadable
from ..facts import Facts
from ..hardware import BROADCOM, ETHERNET
from ..lookups import is_current
from ..network import at_boot
from ..network.at_boot import Command
from ..network.names import rename_commands
from ..network.numbering import record_text
from ..network.wanted import Listed, WantedNetwork, describe_missing, wanted_network
from ..probe import tools
from ..probe.tree import Tree
from ..settings import rails
from ..settings.scheme import number_in
from ..settings.variables import Settings
from ..state.jobs import busy_with

_FETCH_SECONDS = 10


@dataclass
class RailSetup:
    """It works on a live host, and can be run again and again while cards and links are still appearing."""

    settings: Settings
    read: Callable[[], Facts]
    done: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # of the last run

    def run(self, facts: Facts) -> Facts:
        """Return the facts as they are afterwards."""
        self.errors = []
        for part in (self._names_and_addresses, self._qos):
            count = len(self.done)
            try:
                part(facts)
            except InputError as error:
                self.errors.append(str(error))
            if len(self.done) > count:
                facts = self.read()
        return facts

    def _names_and_addresses(self, facts: Facts) -> None:
        settings = self.settings
        if paths.NETWORK_RECORD in facts["files"]:
            return  # site has configured the rails, and the host's network backend and udev set them up
        if not (settings.rdma_rail_names or settings.fabric_network_scheme or settings.fabric_network_url):
            return
        if settings.fabric_network_host_number is None:
            settings = replace(settings, fabric_network_host_number=number_in(facts["hostname"] or ""))
        wanted = wanted_network(facts, settings, self._fetched if settings.fabric_network_url else None)
        self.errors += [describe_missing(link, facts) for link in wanted.missing]
        if wanted.errors:
            raise InputError(" ".join(wanted.errors))
        links = [link for link in wanted.links or () if link.interface in wanted.present]
        if leased := [link.name for link in links if not link.address]:
            raise InputError(f"{listed(leased)} should use DHCP, which only a network backend can do. Run site.")
        renames = {now: name for name, now in wanted.present.items() if now != name} | wanted.naming.interfaces
        pending = [link for link in links if not at_boot.has_address(link, facts)]
        if renames or wanted.naming.devices or pending:
            self._require_idle(facts, "names and addresses")
        self._write_files(wanted, facts)
        if commands := rename_commands(facts, wanted.naming.devices, renames):
            self._run(map(Command, commands), f"Named {listed([*wanted.naming.devices.values(), *renames.values()])}.")
        for link in pending:
            try:
                self._run(at_boot.address_commands(link, facts), f"Gave {link.name} the address {link.address}.")
            except InputError as error:
                self.errors.append(str(error))
                tools.try_run(Tree(), *at_boot.flush(link).argv)  # so that the next run sets up all of it again

    @functools.cached_property
    def _fetched(self) -> Listed:
        url = str(self.settings.fabric_network_url)
        opener = urllib.request.OpenerDirector()  # with no proxy and no redirects, as in site
        for handler in (urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
            opener.add_handler(handler())
        try:
            with opener.open(url, timeout=_FETCH_SECONDS) as answer:
                if answer.status != 200:
                    raise InputError(f"fabric_network_url answers with status {answer.status}. Check that server.")
                content = answer.read(limits.DOCUMENT + 1)
        except (OSError, HTTPException) as error:
            raise InputError(f"fabric_network_url cannot be fetched ({error}). Check that server.") from error
        source = "The answer of fabric_network_url"  # the address can hold a token, and this text goes to the journal
        return rails.from_document(from_json(content, source), self.settings.fabric_network_fields, source)

    def _write_files(self, wanted: WantedNetwork, facts: Facts) -> None:
        record = {paths.RAIL_NUMBERS: record_text(wanted.numbered)} if wanted.numbered else {}
        for path, content in {**record, **wanted.naming.files}.items():
            if not is_current(facts, path, content.encode(), "0644"):
                writer.replace(path, content)

    def _qos(self, facts: Facts) -> None:
        settings = self.settings
        if not settings.roce_qos or managed_files.ROCE_UNIT.path in facts["files"]:
            return
        for port in make_plan(facts, settings).rails:
            names = physical_interfaces(port, facts) if port.link_layer == ETHERNET else []
            if unread := [name for name in names if name not in facts["qos"]]:
                self.errors.append(why_unreadable(unread, facts))
            elif any(qos_faults(facts["qos"][name], settings) for name in names) or lacks_traffic_class(port, settings):
                self._require_idle(facts, "QoS")
                if port.ids[0] == BROADCOM:
                    self._set_broadcom_qos(port.device, port.number, names)
                else:
                    self._set_qos(port.device, port.number, names)

    def _set_broadcom_qos(self, device: str, port: int, interfaces: list[str]) -> None:
        lines = [line for name in interfaces for line in broadcom.interface_commands(name, self.settings)]
        lines += ["modprobe rdma_cm", *broadcom.device_commands(device, port, self.settings)]
        # `check` reads the settings back.
        self._run([Command(["sh", "-c", line], may_fail=True) for line in lines], f"Set QoS on {listed(interfaces)}.")

    def _set_qos(self, device: str, port: int, interfaces: list[str]) -> None:
        """Do what gpufabric-roce.service does on a host that site has configured."""
        tos = self.settings.roce_tos
        commands = [command for name in interfaces for command in at_boot.qos_commands(name, self.settings)]
        commands.append(Command(["modprobe", "rdma_cm"], may_fail=True))
        commands.append(Command(["cma_roce_tos", "-d", device, "-p", str(port), "-t", str(tos)], may_fail=True))
        self._run(commands, f"Set QoS on {listed(interfaces)}.")
        values = {f"/sys/class/infiniband/{device}/tc/{port}/traffic_class": tos}
        for name in interfaces:
            values.update(at_boot.ecn_values(name, self.settings))
        for path, value in values.items():
            with contextlib.suppress(OSError):  # a virtual function has none of these, and `check` reads them back
                Path(path).write_text(f"{value}\n", encoding="ascii")

    def _require_idle(self, facts: Facts, what: str) -> None:
        if jobs := busy_with(facts, self.settings):
            raise InputError(f"The rails keep their {what}, as {jobs}. Run this again when the host is idle.")

    def _run(self, commands: Iterable[Command], outcome: str) -> None:
        self.done.append(outcome)  # also a failure may have changed the host, which must then be read again
        for argv, may_fail in commands:
            try:
                if tools.run(Tree(), *argv) is None:
                    raise tools.ToolError(f"`{argv[0]}` is not installed")
            except tools.ToolError as error:
                if not may_fail:
                    self.done[-1] = ""
                    raise InputError(f"`{' '.join(argv)}` did not succeed: {error}.") from error
