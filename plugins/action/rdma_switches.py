"""See modules/rdma_switches.py."""

from __future__ import annotations

from dataclasses import asdict

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import Data, to_document
from ..module_utils._gpufabric.output.text import table
from ..module_utils._gpufabric.settings.variables import normalise
from ..plugin_utils._action import Action, plain
from ..plugin_utils._controller.switches import frr, nvue, onyx
from ..plugin_utils._controller.switches.design import design
from ..plugin_utils._output import Output, show

_PLATFORMS = {"onyx": onyx.files, "nvue": nvue.files, "frr": frr.files}


class ActionModule(Action):
    def act(self, options: Data) -> Data:
        settings = normalise(self.given(driver=False))
        switches, render = design(settings), _PLATFORMS[settings.switch_fabric_platform]
        files = {name: lines for switch in switches for name, lines in render(switch, settings).items()}
        plans = {switch.name: plain(asdict(switch)) for switch in switches}
        output = Output(self.given(), self._task.check_mode)
        output.remove_ours("switches")
        for name, lines in files.items():
            output.write("switches", name, "\n".join(lines) + "\n")
        output.write("switches", "plan.json", to_document({"comment": f"{paths.MARKER}.", "switches": plans}))
        rows = ([one.name, one.asn, one.loopback, len(one.links), one.mlag and one.mlag["tunnel"]] for one in switches)
        show("switches", table(["SWITCH", "AS", "LOOPBACK", "LINKS", "MLAG TUNNEL"], rows))
        output.announce()
        return {"switches": plans}
