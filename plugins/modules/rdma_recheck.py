#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_recheck
short_description: Read the host again between a role's tasks (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It plans the present step anew. If the host has jobs that the remaining work would harm, no work is left.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  before:
    description: The name of the work that comes next. The call fails if any that comes earlier is left.
    type: str
  wait_for:
    description: First wait for the jobs of a drained host to end, or for the rails to take their addresses.
    type: str
    choices: [jobs, rails]
  finished:
    description: The role has run all of its tasks, so the call fails if any work is left.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Check for jobs before DOCA is installed
  gpufabric.rdma.rdma_recheck:
    before: doca
  register: _rdma_run
"""

RETURN = """
pending:
  description: Whether the role has anything to do.
  returned: success
  type: bool
"""
