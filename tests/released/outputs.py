"""What the playbooks write for the pinned hosts, and the names that the collection offers.

Only public interfaces are used here, so the same code records a release and tests a later commit.
"""

import hashlib
import json
import re
import sys

import yaml

from lab import hosts, playbook
from lab.fleet import Fleet
from lab.host_tree import ROCE
from lab.shell import CHECKOUT

from . import cases

MANIFESTS = {
    "default": {},
    "openshift": {"attachment": "ip-preserving-host-device", "openshift": True, "format": "nic-cluster-policy"},
    "macvlan": {"attachment": "macvlan", "pools": "numa", "ipam": {"range": "<subnet>"}, "gdr_levels": "PIX,SYS"},
    "sriov": {"attachment": "sriov", "format": "nic-cluster-policy", "dmabuf": False},
}


def plans(directory):
    """By host, the text of its plan.json."""
    fleet = Fleet(directory)
    for name in cases.CASES:
        host, variables = cases.build(name, directory / "trees" / name)
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        fleet.hosts[name] = {**local, "rdma_sysroot": str(host.root), **variables}
    fleet.hosts["hgx-h100"] = {"rdma_snapshot": str(CHECKOUT / "inventory/examples/hgx_h100/snapshot.json")}
    fleet.play("plan", fails=None)  # site would refuse some of them, and a plan is written all the same
    return {name: (fleet.output / name / "plan.json").read_text() for name in fleet.hosts}


def rendered(directory):
    """The hash of each switch configuration and Kubernetes manifest."""
    for platform in ("onyx", "nvue", "frr"):
        variables = {"switch_fabric_platform": platform, "rdma_output_dir": f"rendered/{platform}"}
        playbook.play("switches", CHECKOUT / "inventory/examples/evpn/hosts.ini", cwd=directory, **variables)
    fleet = Fleet(directory)
    hosts.hgx(fleet.add("node"), ROCE)
    for name, choices in MANIFESTS.items():
        variables = {f"kubernetes_fabric_{key}": value for key, value in choices.items()}
        fleet.play("kubernetes", rdma_output_dir=f"rendered/{name}", **variables)
    files = sorted(path for path in (directory / "rendered").rglob("*") if path.is_file() and path.name[0] != ".")
    return {
        str(path.relative_to(directory / "rendered")): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }


def public_names(directory, severities, command_help):
    """A line for each name, with its default where it has one. `command_help` runs `gpufabric … --help`."""
    names = [f"playbook {file.stem}" for file in CHECKOUT.glob("playbooks/*.yml")]
    listing = playbook.play("site", "node,", "--list-tags", cwd=directory).output
    for tags in re.findall(r"TASK TAGS: \[(.*)\]", listing):
        names += [f"tag {tag}" for tag in tags.split(", ")]
    for file in CHECKOUT.glob("roles/*/meta/argument_specs.yml"):
        role = file.parts[-3]
        names.append(f"role {role}")
        specs = yaml.load(file.read_text(), yaml.CSafeLoader)["argument_specs"]
        for name, option in specs["main"].get("options", {}).items():
            names.append(f"variable {role} {name} = {json.dumps(option.get('default'))}")
    for kind, folder in (("module", "modules"), ("filter", "filter")):
        plugins = [f"gpufabric.rdma.{file.stem}" for file in CHECKOUT.glob(f"plugins/{folder}/[a-z]*.py")]
        shown = json.loads(playbook.command("ansible-doc", "--json", "-t", kind, *plugins, cwd=directory).output)
        for plugin, text in shown.items():
            names += _plugin_names(f"{kind} {plugin}", text)
    names += [f"finding {name} {severity}" for name, severity in severities.items()]
    for command in re.findall(r"^    (\w+)", command_help(), re.MULTILINE):
        names += [f"flag {command} {flag}" for flag in re.findall(r"--[a-z-]+", command_help(command))]
    return sorted(set(names))


def _plugin_names(plugin, text):
    yield plugin
    for name, option in text["doc"].get("options", {}).items():
        yield f"{plugin} option {name} = {json.dumps(option.get('default'))}"
        yield from (f"{plugin} option {name} takes {choice}" for choice in option.get("choices", []))
    yield from (f"{plugin} returns {name}" for name in text["return"])
