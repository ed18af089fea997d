#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_triage
short_description: Check the variables, read a host, and verify it if it needs no change (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It is all that the C(site) playbook does for a converged host. It is one task, as each task costs the controller
    time and a line of output for every host.
  - It fails only on a bad variable.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
"""

EXAMPLES = """
- name: Read the host, and verify it if it needs no change
  gpufabric.rdma.rdma_triage:
  register: _rdma_run
"""

RETURN = """
changes:
  description: V(nothing) for a host that needs no change.
  returned: when the host could be read
  type: str
verdict:
  description: The result of verification.
  returned: when the host needs no change
  type: dict
"""
