"""See modules/rdma_settings.py."""

from __future__ import annotations

import difflib
from typing import ClassVar

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.override import checked_syntax
from ..module_utils._gpufabric.findings import NoSafePlanError
from ..module_utils._gpufabric.settings.rails import shared_addresses
from ..module_utils._gpufabric.settings.variables import DEFAULTS, normalise
from ..plugin_utils._action import Action, is_live, public
from ..plugin_utils._controller.work import templates

_PREFIXES = (
    "rdma_",
    "ofed_",
    "doca_",
    "nccl_",
    "nvidia_driver_",
    "host_tuning_",
    "host_command_",
    "fabric_",
    "roce_",
    "benchmark_",
    "kube",
    "switch_fabric_",
    "verify_",
    "cabling_",
    "subnet_manager_",
)


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "driver": {"type": "bool", "default": True},
        "across": {"type": "list", "elements": "str"},
    }

    def act(self, options: Data) -> Data:
        if options["across"]:
            return self._compare(options["across"])
        settings = normalise(self.given(driver=options["driver"]))
        templates.replacements(settings)
        try:
            if settings.hca:
                checked_syntax(settings.hca)
        except NoSafePlanError as error:
            raise InputError(str(error)) from error
        warnings = [
            f"{name} is not a variable of gpufabric.rdma. Did you mean {nearest}?"
            for name in self.variables
            if name.startswith(_PREFIXES) and name not in DEFAULTS
            for nearest in difflib.get_close_matches(name, DEFAULTS, 1, 0.88)
        ]
        return {"settings": public(settings), "live": is_live(settings), **({"warnings": warnings} if warnings else {})}

    def _compare(self, hosts: list[str]) -> Data:
        checked = self.registered(hosts, "_rdma_variables")
        clashes = shared_addresses(
            {host: own["settings"]["fabric_network_rails"] or [] for host, own in checked.items()}
        )
        if clashes:
            raise InputError("\n".join(clashes))
        return {}
