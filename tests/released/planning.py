"""Today's planners on the pinned hosts. cases.py cannot hold this, as the old release's code imports that too."""

from dataclasses import replace
from unittest import mock

from lab.steps import as_host
from plugins.module_utils._gpufabric.probe.host import probe
from plugins.plugin_utils._controller.network import foreseen
from plugins.plugin_utils._controller.run import chain

from . import cases


def planned(name, tree, variables):
    host = as_host(tree, **variables)
    if name == "kubelet":
        host = replace(host, facts=probe(str(tree.root), files=[host.settings.kubelet_topology_config]))
    # That release planned nccl.conf for the addresses that a host had, and these trees never get their new ones.
    with mock.patch.object(foreseen, "give_addresses"):
        return chain.plan_steps(host, [*chain.CHAIN, *cases.FURTHER_STEPS.get(name, [])])
