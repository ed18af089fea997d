#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_snapshot
short_description: Gather what the snapshot playbook saves
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The host's facts, with those of its variables that decide nccl.conf and the findings.
extends_documentation_fragment: gpufabric.rdma._common
"""

EXAMPLES = """
- name: Take a snapshot
  gpufabric.rdma.rdma_snapshot:
  register: taken
"""

RETURN = """
snapshot:
  description: The C(facts) and the C(variables), unmasked.
  returned: success
  type: dict
mask:
  description: Whether C(rdma_snapshot_mask) asks for the saved file to be masked.
  returned: success
  type: bool
"""
