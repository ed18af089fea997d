"""See modules/rdma_kubernetes.py."""

from __future__ import annotations

from typing import ClassVar

import yaml

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.findings import reviewed
from ..module_utils._gpufabric.output.text import findings_text, paragraphs
from ..module_utils._gpufabric.settings.variables import Settings, normalise
from ..plugin_utils._action import Action, public
from ..plugin_utils._controller.benchmark.collective import least_busbw
from ..plugin_utils._controller.benchmark.nccl_run import judge_run
from ..plugin_utils._controller.kubernetes import shape
from ..plugin_utils._controller.kubernetes.manifests import manifests
from ..plugin_utils._controller.kubernetes.networks import Networks
from ..plugin_utils._output import Output, failures, show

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
        settings, output = normalise(self.given(driver=False)), Output(self.given())
        described = self.registered(options["hosts"], "_kubernetes_fabric_host")
        faults = [f"{host}: {result['msg']}" for host, result in described.items() if "shape" not in result]
        if faults:
            raise InputError("\n".join([*faults, "Mend these hosts, or leave them out with --limit."]))
        networks = Networks(shape.common_shape({host: result["shape"] for host, result in described.items()}), settings)
        if options["job"]:
            return _judge(options["job"], options["log"] or "", networks, settings, output)
        warnings, files = networks.warnings(), manifests(networks)
        output.remove_ours("kubernetes")
        for path, objects in files.items():
            output.write(
                "kubernetes", path, _HEADER + yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, width=200)
            )
        output.announce()
        return {
            "directory": str(output.path("kubernetes", "")),
            "jobs": [objects[0]["metadata"]["name"] for path, objects in files.items() if path.startswith("jobs/")],
            "settings": public(settings),
            **({"warnings": warnings} if warnings else {}),
        }


def _judge(job: str, log: str, networks: Networks, settings: Settings, output: Output) -> Data:
    output.write("kubernetes-logs", f"{job}.log", log)
    rate = sum(rail["rate"] for rail in networks.shape["rails"])
    busbw, found = judge_run(log, least_busbw([rate], settings), networks.ports)
    findings = [item.to_data() for item in reviewed(found, settings.verify_ignore)]
    show(job, paragraphs(f"Bus bandwidth: {busbw or 0:g} GB/s", findings_text(findings)))
    return {"busbw": busbw, "findings": findings, "failure": failures({job: findings}).get(job)}
