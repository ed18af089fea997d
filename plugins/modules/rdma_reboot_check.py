#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_reboot_check
short_description: See whether a host should and may reboot (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It looks for jobs and for failed builds. A stock task does the reboot.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  asked_by:
    description: >-
      With V(facts) the host reboots only if what runs differs from what is installed. With V(role) it reboots in any
      case, and with V(play) unless the play has a C(reboot node) handler of its own.
    type: str
    choices: [facts, role, play]
    required: true
  announce:
    description: The reboot comes next, so say why and how long it may take.
    type: bool
    default: false
  reuse_facts:
    description: Reuse the facts from the last time that this run read the host.
    type: bool
    default: false
"""

EXAMPLES = """
- name: See whether a reboot is required
  gpufabric.rdma.rdma_reboot_check:
    asked_by: facts
  register: _rdma_run
"""

RETURN = """
pending:
  description: Whether the role has anything to do.
  returned: success
  type: bool
"""
