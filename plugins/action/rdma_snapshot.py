"""See modules/rdma_snapshot.py."""

from __future__ import annotations

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.snapshot.take import take_snapshot
from ..plugin_utils._action import Action


class ActionModule(Action):
    RESULT_IS_OUTPUT = True

    def act(self, options: Data) -> Data:
        for name, meant in self.mistyped():
            if meant == "rdma_snapshot_mask":
                raise InputError(f"No snapshot was taken, as it would not be masked: {name} should be {meant}.")
        facts, settings = self.read_host(self.given(driver=False))
        return {"snapshot": take_snapshot(facts, settings), "mask": settings.rdma_snapshot_mask}
