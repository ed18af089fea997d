"""See modules/rdma_settings.py."""

from __future__ import annotations

import difflib
from typing import ClassVar

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.override import checked_syntax
from ..module_utils._gpufabric.findings import NoSafePlanError
from ..module_utils._gpufabric.settings import DEFAULTS, normalise
from ..plugin_utils._action import Action, is_live, public

_PREFIXES = ("rdma_", "ofed_", "doca_", "nccl_", "nvidia_driver_", "host_tuning_", "host_command_", "verify_")


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {"driver": {"type": "bool", "default": True}}

    def act(self, options: Data) -> Data:
        settings = normalise(self.given(driver=options["driver"]))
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
