#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_infiniband
short_description: Read a host's InfiniBand ports for the subnet_manager role (private)
version_added: 0.2.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It changes nothing.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  task:
    description:
      - V(survey) returns the ports' GUIDs.
      - V(read_back) waits until each rail is active and holds the declared partitions, and fails otherwise.
    type: str
    required: true
    choices: [survey, read_back]
"""

EXAMPLES = """
- name: Require that the partitions are in force
  gpufabric.rdma.rdma_infiniband:
    task: read_back
"""

RETURN = """
survey:
  description: The GUIDs of the host's ports, and those that it has recorded as a manager.
  returned: for O(task=survey)
  type: dict
"""
