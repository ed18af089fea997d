#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_roll
short_description: Order the hosts of a rolling update and record their outcomes (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The C(site), C(remove) and C(plan) playbooks call this.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  task:
    description: >-
      V(peers) counts the versions that the hosts run, and finds addresses that two hosts are given.
      V(order) says which hosts enter the rolling update, and in what batches.
      V(begin_turn) says how far the rolling update is.
      V(failure) sums up the task that has just failed, and V(end_turn) says how a host's turn went. Both release the
      host's lock.
    type: str
    choices: [peers, order, begin_turn, failure, end_turn]
    required: true
"""

EXAMPLES = """
- name: Order the hosts that have pending changes
  gpufabric.rdma.rdma_roll:
    task: order
  run_once: true
  register: _rdma_roll
"""

RETURN = """
unverified:
  description: The hosts that may need a change, and so have not been verified yet.
  returned: when O(task=peers)
  type: list
  elements: str
peers:
  description: How many hosts run each set of versions, by their GPU models.
  returned: when O(task=peers)
  type: list
  elements: dict
clashes:
  description: By host, why it must not get its addresses.
  returned: when O(task=peers)
  type: dict
hosts:
  description: The hosts that have pending changes, those with disruptive ones first.
  returned: when O(task=order)
  type: list
  elements: str
group:
  description: The group that records how the host's turn went.
  returned: when O(task=end_turn)
  type: str
"""
