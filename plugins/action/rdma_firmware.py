"""See modules/rdma_firmware.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data
from ..plugin_utils._action import Action
from ..plugin_utils._firmware import call_with_image


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "src": {"type": "str", "required": True},
        "sha256": {"type": "str", "required": True},
        "card": {"type": "str"},
        "allow_downgrade": {"type": "bool", "default": False},
    }

    def act(self, options: Data) -> Data:
        if options["card"]:
            self.note(f"Burning the firmware of {options['card']}, which takes about five minutes.")
        return call_with_image(self, {"src": options["src"], "sha256": options["sha256"]}, options)
