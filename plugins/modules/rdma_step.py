#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_step
short_description: Work out what a role still has to do (internal)
version_added: 0.1.0
author: The gpufabric.rdma maintainers
description:
  - The roles call this before and after each batch of work. Its options and results may change in any release.
extends_documentation_fragment: gpufabric.rdma._common
options:
  step:
    description: What to plan. V(preflight) only checks, V(reboot) is the last look before one, V(refresh) reads again.
    type: str
    required: true
  previous:
    description: The result of this run's last call for the host.
    type: dict
    default: {}
  reuse_facts:
    description: Trust the facts in O(previous).
    type: bool
    default: false
  after:
    description: What has happened since the last call.
    type: str
    choices: [work, reboot]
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
  description: The jobs that keep this run from changing the host, or an empty string.
  returned: success
  type: str
"""
