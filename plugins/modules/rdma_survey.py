#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_survey
short_description: Run the preflight checks on a host before a playbook changes it (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It stops at any cause that would stop a later step, and says whether the playbook would change the host.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
options:
  of:
    description: V(preflight) only checks the host, and the others name a playbook.
    type: str
    choices: [preflight, site, remove]
    required: true
  reuse_facts:
    description: Reuse the facts from the last time that this run read the host.
    type: bool
    default: false
"""

EXAMPLES = """
- name: See whether site would change the host
  gpufabric.rdma.rdma_survey:
    of: site
  register: _rdma_run
"""

RETURN = """
pending:
  description: Whether the role has anything to do.
  returned: success
  type: bool
"""
