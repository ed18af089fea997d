#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_fail
short_description: Read the host for the cause of a failure, and stop with it (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It puts a compiler's error before a package manager's, and releases the host's lock.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  failure:
    description: The result of a failed task. Without it, the cause is a signing key that is not enrolled yet.
    type: dict
  rolled_back_by:
    description: The planner that undid the failed change. The message then says which version the host has.
    type: str
  reuse_facts:
    description: Reuse the facts from the last time that this run read the host.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Stop with the cause
  gpufabric.rdma.rdma_fail:
    failure: "{{ ansible_failed_result }}"
"""

RETURN = """
msg:
  description: The cause and its remedy.
  returned: always
  type: str
"""
