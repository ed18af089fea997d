"""See modules/rdma_backup.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import Data, listed
from ..plugin_utils._action import Action


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {"paths": {"type": "list", "elements": "str", "required": True}}

    def act(self, options: Data) -> Data:
        self.call("rdma_backup", {"paths": options["paths"], "secrets": self.secrets.long_enough_to_find()})
        if not self._task.check_mode:
            self.note(f"Any edit of yours is kept in the copy under {paths.BACKUPS} of: {listed(options['paths'])}.")
        return {"changed": True}
