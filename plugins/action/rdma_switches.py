"""See modules/rdma_switches.py."""

from __future__ import annotations

from dataclasses import asdict

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import Data
from ..module_utils._gpufabric.documents import to_document
from ..module_utils._gpufabric.output.text import table
from ..module_utils._gpufabric.settings.variables import normalise
from ..plugin_utils._action import Action, plain
from ..plugin_utils._console import say, show
from ..plugin_utils._controller.switches import frr, nvue, onyx
from ..plugin_utils._controller.switches.design import design

_PLATFORMS = {"onyx": onyx.files, "nvue": nvue.files, "frr": frr.files}


class ActionModule(Action):
    def act(self, options: Data) -> Data:
        settings = normalise(self.given(driver=False))
        switches, render = design(settings), _PLATFORMS[settings.switch_fabric_platform]
        files = {name: lines for switch in switches for name, lines in render(switch, settings).items()}
        plans = {switch.name: plain(asdict(switch)) for switch in switches}
        texts: dict[str, str | bytes] = {f"switches/{name}": "\n".join(lines) + "\n" for name, lines in files.items()}
        texts["switches/plan.json"] = to_document({"comment": f"{paths.MARKER}.", "switches": plans})
        with self.output().opened() as output:
            output.replace_folders({"switches"}, texts)
        rows = ([one.name, one.asn, one.loopback, len(one.links), one.mlag and one.mlag["tunnel"]] for one in switches)
        show("switches", table(["SWITCH", "AS", "LOOPBACK", "LINKS", "MLAG TUNNEL"], rows))
        say(output.closing_text())
        return {"switches": plans}
