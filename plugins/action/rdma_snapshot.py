"""See modules/rdma_snapshot.py."""

from __future__ import annotations

from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.snapshot.take import take_snapshot
from ..plugin_utils._action import Action


class ActionModule(Action):
    def act(self, options: Data) -> Data:
        facts, settings = self.read_host(self.given(driver=False))
        return {"snapshot": take_snapshot(facts, settings), "mask": settings.rdma_snapshot_mask}
