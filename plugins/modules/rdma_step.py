#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_step
short_description: Work out what a role has to do (private)
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Each role calls this first, and includes its other tasks only if a change is pending.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  step:
    description: The name of a planner.
    type: str
    required: true
  reuse_facts:
    description: Reuse the facts from the last time that this run read the host.
    type: bool
    default: false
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
reboot:
  description: Why the host should reboot now, or an empty string.
  returned: success
  type: str
deferred:
  description: The jobs that keep this step from changing the host, or an empty string.
  returned: success
  type: str
"""
