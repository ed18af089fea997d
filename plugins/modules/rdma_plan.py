#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_plan
short_description: Work out a host's nccl.conf and everything else that site would write
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Changes nothing. On a live host it asks the package sources, as C(site) would.
  - The task fails if no nccl.conf is safe to write.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.settings
options:
  facts:
    description: The host's facts, if an earlier task has read them.
    type: dict
    version_added: 0.3.0
  only_downloads:
    description: Only list the repositories, keys and packages that the host would download.
    type: bool
    default: false
    version_added: 0.3.0
  only_read:
    description: Return only C(facts), for a later task.
    type: bool
    default: false
    version_added: 0.3.0
"""

EXAMPLES = """
- name: Plan the host
  gpufabric.rdma.rdma_plan:
  register: planned

- name: Show its nccl.conf
  ansible.builtin.debug:
    var: planned.nccl_conf
"""

RETURN = """
nccl_conf:
  description: The text of nccl.conf, or null if no plan is safe.
  returned: when the host was read
  type: str
plan:
  description: The content of plan.json, with C(ports), C(gpus), C(gid), C(findings) and each of the C(steps).
  returned: when the host was read
  type: dict
stops:
  description: Why C(site) would stop on this host. It is empty if it would not.
  returned: when the host was read
  type: list
  elements: str
  version_added: 0.3.0
files:
  description: The text of each file, by its path on the host. Credentials are placeholders.
  returned: when the host was read
  type: dict
"""
