"""See modules/rdma_infiniband.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data, InputError, listed
from ..module_utils._gpufabric.facts import Facts
from ..module_utils._gpufabric.settings.variables import normalise
from ..plugin_utils._action import Action
from ..plugin_utils._controller.infiniband.survey import Inventory, survey, table_faults
from ..plugin_utils._controller.work.host import Host


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {"task": {"required": True, "choices": ["survey", "read_back"]}}

    def act(self, options: Data) -> Data:
        settings = normalise(self.given(driver=False))
        inventory = Inventory(self.variables["inventory_hostname"], self.variables["groups"])
        if options["task"] == "survey":
            return {"survey": survey(Host(self.probe(settings, nic_settings=False), settings), inventory)}
        if self._task.check_mode or not inventory.managers(settings):
            return {}

        def read() -> Facts:
            return self.probe(settings, nic_settings=False)

        def faults(facts: Facts) -> list[str]:
            return list(table_faults(facts, settings, inventory))

        facts = self.wait_while("the ports to get their partitions", faults, read(), read, settings.rdma_link_timeout)
        if found := faults(facts):
            raise InputError(
                f"The ports are not as the managers were told: {listed(found)}. See with `sminfo` which is the master,"
                " and read its log, /var/log/gpufabric-opensm-*.log."
            )
        return {}
