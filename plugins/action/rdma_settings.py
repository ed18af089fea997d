"""See modules/rdma_settings.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data, InputError
from ..plugin_utils._action import Action
from ..plugin_utils._controller.network.clashes import refusals
from ..plugin_utils._controller.ranges import host_ranges
from ..plugin_utils._controller.run.preflight import stop_on
from ..plugin_utils._variables import checked_variables


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "driver": {"type": "bool", "default": True},
        "across": {"type": "list", "elements": "str"},
    }

    def act(self, options: Data) -> Data:
        if options["across"]:
            return self._compare(options["across"])
        return checked_variables(self, driver=options["driver"])

    def _compare(self, hosts: list[str]) -> Data:
        checked = self.registered(hosts, "_rdma_variables")
        if refused := [host for host in hosts if "settings" not in checked.get(host, {})]:
            raise InputError(f"No host was changed, as the variables of {host_ranges(refused)} cannot be used.")
        lists = {host: own["settings"]["fabric_network_rails"] or [] for host, own in checked.items()}
        clashes = refusals({host: [rail["address"] for rail in rails] for host, rails in lists.items()})
        stop_on([cause for causes in clashes.values() for cause in causes])
        return {}
