"""An Ansible connection to a container of the lab, through `runc exec`.

The connection containers.podman.podman cannot pipeline, so it starts podman six times for each module. That takes most
of a story's time. A command that runc starts has the same namespaces, capabilities and limits.
"""

import os
import resource
import subprocess
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: lab_container
short_description: Run tasks in a container of the lab
options:
  name:
    description: The container's name.
    vars:
      - name: inventory_hostname
      - name: ansible_host
  containers:
    description: The directory in which each container has a directory of its name.
    vars:
      - name: lab_containers
extends_documentation_fragment:
  - connection_pipelining
"""


class Connection(ConnectionBase):
    transport = "lab_container"
    has_pipelining = True

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        identity = Path(self.get_option("containers"), self.get_option("name"), "id")
        if not identity.exists():
            raise AnsibleConnectionFailure(f"The lab has no container {self.get_option('name')}.")
        argv = ["runc", "exec", "--env=HOME=/root", identity.read_text(), "/bin/sh", "-c", cmd]
        before = _cpu_of_children()
        done = subprocess.run(argv, input=in_data or b"", capture_output=True, check=False)
        if log := os.environ.get("LAB_HOST_CPU_LOG"):
            with open(log, "a") as file:
                print(_cpu_of_children() - before, file=file)
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        self._transfer(f"cat > {self._shell.quote(out_path)}", Path(os.fsdecode(in_path)).read_bytes())

    def fetch_file(self, in_path, out_path):
        Path(out_path).write_bytes(self._transfer(f"cat {self._shell.quote(in_path)}"))

    def _transfer(self, command, content=None):
        status, output, errors = self.exec_command(command, content)
        if status:
            raise AnsibleError(f"`{command}` failed: {errors.decode()}")
        return output

    def close(self):
        pass


def _cpu_of_children():
    """`make bench` subtracts the container's seconds from those of ansible-playbook, to get the controller's."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
