#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_refresh
short_description: Read a host around a reboot or a new initramfs (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It finds a stale initramfs, and fails if a reboot has brought another kernel than was expected.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  rebooted:
    description: The host has just rebooted.
    type: bool
    default: false
  reuse_facts:
    description: Reuse the facts from the last time that this run read the host.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Read the host after its reboot
  gpufabric.rdma.rdma_refresh:
    rebooted: true
  register: _rdma_run
"""

RETURN = """
pending:
  description: Whether the role has anything to do.
  returned: success
  type: bool
"""
