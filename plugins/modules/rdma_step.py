#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_step
short_description: Work out what a role still has to do (internal)
version_added: 0.1.0
author: The gpufabric.rdma maintainers
description:
  - Each role calls this at its gate, and between its tasks. Its options and results may change in any release.
extends_documentation_fragment: gpufabric.rdma._common
options:
  step:
    description: >-
      The name of a planner. Besides those, V(preflight) only checks, V(read) and V(refresh) only read, and
      V(site_survey) and V(remove_survey) say whether that playbook would change the host.
      V(reboot) looks for
      jobs before one, V(owed_reboot) does so if one is owed, and V(notified_reboot) unless the play has a
      C(reboot node) handler of its own.
    type: str
    required: true
  previous:
    description: The result of this run's last call for the host. Empty, it is the variable C(_rdma_run).
    type: dict
    default: {}
  reuse_facts:
    description: Trust the facts in O(previous).
    type: bool
    default: false
  after:
    description: What has happened since the last call.
    type: str
    choices: [drain, work, reconfiguration, all_work, reboot, restore]
  before:
    description: The name of the work that comes next. The call fails if any that comes earlier is left.
    type: str
  failure:
    description: The result of a failed task. The call then fails with its cause.
    type: dict
"""

EXAMPLES = """
- name: Plan the OFED step
  gpufabric.rdma.rdma_step:
    step: ofed
  register: _rdma_run
"""

RETURN = """
pending:
  description: Whether the role has anything to do.
  returned: success
  type: bool
work:
  description: Batches of files, packages, commands and services, in order.
  returned: success
  type: list
  elements: dict
reboot:
  description: Why the host should reboot now, or an empty string.
  returned: success
  type: str
deferred:
  description: The jobs that keep this step from changing the host, or an empty string.
  returned: success
  type: str
"""
