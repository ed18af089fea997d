"""See modules/rdma_kubernetes.py."""

from __future__ import annotations

from typing import ClassVar

import yaml

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.checks.waivers import apply_waivers
from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.output.text import findings_text, paragraphs
from ..module_utils._gpufabric.settings.variables import normalise
from ..plugin_utils._action import Action, public
from ..plugin_utils._console import failures, say, show
from ..plugin_utils._controller.kubernetes import shape
from ..plugin_utils._controller.kubernetes.manifests import manifests
from ..plugin_utils._controller.kubernetes.networks import Networks
from ..plugin_utils._controller.kubernetes.review import review
from ..plugin_utils._controller.kubernetes.verdict import judge_job
from ..plugin_utils._output import Output

_HEADER = f"# {paths.MARKER}.\n"


class _Dumper(yaml.SafeDumper):
    """Blocks for text of several lines, and no anchors."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


class ActionModule(Action):
    OPTIONS: ClassVar[Data] = {
        "hosts": {"type": "list", "elements": "str"},
        "job": {"type": "str"},
        "log": {"type": "str"},
    }

    def act(self, options: Data) -> Data:
        if options["hosts"] is None:
            return {"shape": shape.describe(*self.read_host(self.given(driver=False)))}
        settings, output = normalise(self.given(driver=False)), self.output(also_in_check_mode=True)
        described = self.registered(options["hosts"], "_kubernetes_fabric_host")
        faults = [f"{host}: {result['msg']}" for host, result in described.items() if "shape" not in result]
        if faults:
            raise InputError("\n".join([*faults, "Repair these hosts, or leave them out with --limit."]))
        networks = Networks(shape.common_shape({host: result["shape"] for host, result in described.items()}), settings)
        if options["job"]:
            return _judge(options["job"], self.secrets.hidden_in(options["log"] or ""), networks, output)
        warnings, files = review(networks), manifests(networks)
        texts: dict[str, str | bytes] = {
            f"kubernetes/{path}": _HEADER + yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, width=200)
            for path, objects in files.items()
        }
        with output.opened():
            output.replace_folders({"kubernetes"}, texts)
        say(output.closing_text())
        return {
            "directory": str(output.directory / "kubernetes"),
            "jobs": [objects[0]["metadata"]["name"] for path, objects in files.items() if path.startswith("jobs/")],
            "check_mode": self._task.check_mode,
            "settings": public(settings),
            **({"warnings": warnings} if warnings else {}),
        }


def _judge(job: str, log: str, networks: Networks, output: Output) -> Data:
    with output.opened():
        output.write(f"kubernetes-logs/{job}.log", log)
    busbw, found = judge_job(job, log, networks)
    found = apply_waivers(found, networks.settings.verify_ignore, networks.settings.verify_waivers)
    findings = [item.to_data() for item in found]
    show(job, paragraphs(f"Bus bandwidth: {busbw or 0:g} GB/s", findings_text(findings)))
    return {"busbw": busbw, "findings": findings, "failure": failures({job: findings}).get(job)}
