"""Planning the steps for a HostTree, against a stand-in for the repositories' answers."""

import base64
import fnmatch
import hashlib
from dataclasses import replace

from plugins.module_utils._gpufabric.probe.host import probe
from plugins.module_utils._gpufabric.settings.variables import DEFAULTS, Settings, normalise
from plugins.plugin_utils._action import may_be_another_roles
from plugins.plugin_utils._controller.install.toolkit import NAMES as TOOLKIT
from plugins.plugin_utils._controller.run import chain
from plugins.plugin_utils._controller.work.batches import batches
from plugins.plugin_utils._controller.work.host import Host

from . import hosts

_KEY_BODY = b"\4stand-in key"
KEY = bytes([0x98, len(_KEY_BODY)]) + _KEY_BODY
FINGERPRINT = hashlib.sha1(b"\x99\0" + KEY[1:]).hexdigest().upper()
TRUST = {f"{role}_key_fingerprints": FINGERPRINT for role in ("ofed", "nvidia_driver", "amd_driver")}
DRIVERS = ["570.211.01-1", "580.95.05-1", "580.178.04-1", "595.91.07-1", "620.40.02-1"]
OFFERED = {
    "doca-ofed": ["3.2.3-1"],
    "mlnx-ofed-kernel-dkms": ["25.10-1"],
    **{name: ["1.19.1-1", "1.20.0-1", "1.21.0~rc.1-1"] for name in TOOLKIT},
    **{name: ["1:6.16.6.30200100-2255209.24.04"] for name in ("amdgpu-dkms", "amdgpu-dkms-firmware")},
    "nvlsm": ["2025.06.5-1"],
    **dict.fromkeys(("nvidia-open", "cuda-drivers", "nvidia-fabricmanager", "nvidia-imex"), DRIVERS),
}


def offering(offered):
    """NVIDIA's repositories hold `offered`. The distribution has whatever is asked for, unless `offered` says []."""

    def lookup(question):
        if "url" not in question:
            return {
                "versions": {name: offered.get(name, ["1"]) for name in question["names"] if "*" not in name},
                "error": None,
            }
        names = [name for name in offered if any(fnmatch.fnmatchcase(name, glob) for glob in question["names"])]
        keys = dict.fromkeys(question["key_urls"], base64.b64encode(KEY).decode())
        return {"versions": {name: offered[name] for name in names}, "keys": keys, "error": None}

    return lookup


def as_host(tree, offered=OFFERED, facts=None, **variables):
    """With `offered` None no repository is asked, as in the plan playbook. `facts` replaces parts of the probe's."""
    probed = probe(str(tree.root), image=bool(variables.get("rdma_image")))
    return Host({**probed, **(facts or {})}, normalise({**TRUST, **variables}), offered and offering(offered))


def steps(tree, **options):
    return chain.plan_steps(as_host(tree, **options), chain.CHAIN)


def step(tree, name, **options):
    """As in a playbook, most steps do not see the driver's variables."""
    host = as_host(tree, **options)
    if not chain.PLANNERS[name].reads_driver_variables:
        hidden = {key: getattr(Settings(), key) for key in DEFAULTS if may_be_another_roles(key)}
        if host.settings.nvidia_driver_source == "existing":
            del hidden["nvidia_driver_source"]
        host = replace(host, settings=replace(host.settings, **hidden))
    return chain.plan_steps(host, [name])[name]


def work(planned):
    """As plan.json gives it."""
    return batches(planned.items, planned.host.facts)


def installs(planned, state="present"):
    return [name for batch in work(planned) if batch.get("state") == state for name in batch["names"]]


def commands(planned):
    return [" ".join(command["argv"]) for batch in work(planned) for command in batch.get("commands", [])]


def write_files(tree, planned):
    for path, content in planned.files.items():
        tree.write(path, content.encode())
        tree.path(path).chmod(0o644)
    for path, content in planned.programs.items():
        tree.write(path, content)
        tree.path(path).chmod(0o755)


def install_doca(tree, **variables):
    """Do what the ofed role does, and stop before the reboot."""
    hosts.build_tools(tree)
    write_files(tree, step(tree, "ofed", **variables))
    hosts.package(tree, "doca-ofed", "3.2.3-1")
    hosts.install_module(tree, "mlx_compat")
    hosts.load(tree, "ib_core")
    write_files(tree, step(tree, "ofed", **variables))
