"""See modules/rdma_plan.py."""

from __future__ import annotations

import base64
from typing import ClassVar

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.fabric.plan import make_plan
from ..module_utils._gpufabric.findings import explain
from ..plugin_utils._action import Action, is_live
from ..plugin_utils._controller.network.listed import planned_addresses
from ..plugin_utils._controller.run import chain
from ..plugin_utils._controller.run.air_gap import downloads_of
from ..plugin_utils._controller.run.description import describe_host_plan
from ..plugin_utils._controller.run.outlook import outlook, stops
from ..plugin_utils._controller.work.host import Host
from ..plugin_utils._lock import RunLock
from ..plugin_utils._remote import Remote


class ActionModule(Action):
    RESULT_IS_OUTPUT = True
    OPTIONS: ClassVar[Data] = {
        "settings": {"type": "dict", "default": {}},
        "facts": {"type": "dict"},
        "only_downloads": {"type": "bool", "default": False},
        "only_read": {"type": "bool", "default": False},
    }

    def act(self, options: Data) -> Data:
        facts, settings = self.read_host(self.given(options["settings"]), options["facts"])
        remote = Remote(self, settings, None)
        # A copy of a host has no package manager to ask, and its modules are loaded from another controller.
        host = remote.host(facts) if is_live(settings) else Host(facts, settings, peers=remote.peers)
        if options["only_read"]:
            self.RESULT_IS_OUTPUT = False
            return {"facts": facts, "addresses": planned_addresses(host), "_ansible_no_log": True}
        if options["only_downloads"]:
            return {"downloads": downloads_of(host)}
        steps = chain.plan_steps(host, chain.CHAIN)
        fabric = make_plan(steps["nccl"].host.facts, settings)  # with the names and addresses that are to come
        programs = {path: content for step in steps.values() for path, content in step.programs.items()}
        has_modprobe = self.has_modprobe() or not is_live(settings)
        can_reboot = settings.rdma_reboot and not (is_live(settings) and self.is_controller(facts))
        result = {
            "plan": describe_host_plan(facts, fabric, steps),
            "outlook": outlook(host, fabric, steps, can_reboot),
            "stops": [
                *self.typos(),
                *self._other_run(host),
                *self.address_clashes(),
                *stops(host, fabric, steps, has_modprobe, can_reboot),
            ],
            "nccl_conf": fabric.conf,
            "files": {
                path: content
                for step in steps.values()
                for path, content in step.files.items()
                if path not in paths.RUNTIME_CONFS
            },
            "programs": {path: base64.b64encode(content).decode() for path, content in programs.items()},
        }
        return {**result, "failed": True, "msg": explain(fabric.blockers)} if fabric.blockers else result

    def _other_run(self, host: Host) -> list[str]:
        try:
            if is_live(host.settings):
                RunLock(self).require_free(host.facts)
        except InputError as error:
            return [str(error)]
        return []
