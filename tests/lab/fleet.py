"""Host trees in an inventory, read through the local connection."""

import json
import sys

from . import playbook
from .host_tree import HostTree


class Fleet:
    def __init__(self, directory):
        self.directory = directory
        self.output = directory / "rdma-output"
        self.hosts = {}

    def add(self, name, **variables):
        host = HostTree(self.directory / "trees" / name, name, number=len(self.hosts))
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        self.hosts[name] = {**local, "rdma_sysroot": str(host.root), **variables}
        return host

    def inventory(self):
        path = self.directory / "inventory.json"
        path.write_text(json.dumps({"gpu_nodes": {"hosts": self.hosts}}))
        return path

    def play(self, name, *options, **variables):
        return playbook.play(name, self.inventory(), *options, cwd=self.directory, **variables)

    def tasks(self, text, **variables):
        """Run a user's own playbook, made of these tasks."""
        path = self.directory / "tasks.yml"
        path.write_text(f"- hosts: all\n  gather_facts: false\n  tasks:\n{text}")
        return self.play(path, **variables)

    def findings(self, host, *severities):
        return playbook.finding_ids(self.directory, host, *severities)

    def document(self, host, name):
        return json.loads((self.output / host / name).read_text())

    def conf(self, host):
        lines = (self.output / host / "nccl.conf").read_text().splitlines()
        return [line for line in lines if line and not line.startswith("#")]
