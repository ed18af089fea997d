#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_report
short_description: Write every host's output on the controller (private)
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The playbooks run this once. It gathers what the hosts registered, compares them, writes under
    C(rdma_output_dir) and prints a summary.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  kind:
    description: Which output to write. V(summary) prints what the last call held back, as hosts were about to fail.
    type: str
    choices: [plan, verify, snapshot, bug_report, downloads, refusal, summary]
    required: true
  hosts:
    description: The hosts of the present batch. The files cover every host of the play.
    type: list
    elements: str
"""

EXAMPLES = """
- name: Write the reports
  gpufabric.rdma.rdma_report:
    kind: verify
    hosts: "{{ ansible_play_batch }}"
  run_once: true
"""

RETURN = """
failures:
  description: Why each failing host fails, by its name.
  returned: success
  type: dict
directory:
  description: The absolute path of C(rdma_output_dir).
  returned: success
  type: str
"""
