"""See modules/rdma_verify.py."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.settings.variables import normalise
from ..plugin_utils._verification import Verification


class ActionModule(Verification):
    RESULT_IS_OUTPUT = True
    OPTIONS: ClassVar[Data] = {
        "wait": {"type": "int"},
        "settings": {"type": "dict", "default": {}},
        "facts": {"type": "dict"},
        "deferred": {"type": "str"},
        "selftest": {"type": "bool"},
        "changed": {"type": "bool", "default": False},
    }

    def act(self, options: Data) -> Data:
        facts, settings = self.read_host(self._given(options["settings"]), options["facts"])
        # A role that has run earlier in this playbook has registered its memory. Only site passes facts on.
        provisioning = options["changed"] or bool(self.variables.get("_rdma_run", {}).get("memory"))
        passed_on = {name: options[name] for name in ("changed", "deferred", "wait", "selftest")}
        in_site = provisioning and bool(options["facts"])
        return self.verdict_on(facts, settings, provisioning=provisioning, in_site=in_site, **passed_on)

    def _given(self, overrides: Data) -> Data:
        version = {"nvidia_driver_version": self.variable("nvidia_driver_version")}
        try:
            normalise(version)
        except InputError:
            version = {}  # other driver roles give the name another meaning
        return self.given({**version, **overrides}, driver=False)
