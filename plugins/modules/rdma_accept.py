#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_accept
short_description: Read a host before and after the traffic of an acceptance test (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The accept playbook calls this.
extends_documentation_fragment: gpufabric.rdma._common.private
options:
  stage:
    description: >-
      V(before) verifies the host strictly, with its links and the self-test, and lists its parts. V(after) compares
      its error counters and findings with those.
    type: str
    choices: [before, after]
    required: true
"""

EXAMPLES = """
- name: Verify the host strictly, and list its parts
  gpufabric.rdma.rdma_accept:
    stage: before
  register: _rdma_verdict
"""

RETURN = """
findings:
  description: What is wrong with the host, or after the traffic what is newly wrong.
  returned: when the host could be read
  type: list
  elements: dict
parts:
  description: The host's GPUs, NICs and optical modules.
  returned: when O(stage=before)
  type: list
  elements: dict
"""
