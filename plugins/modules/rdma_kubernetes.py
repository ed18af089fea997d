#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_kubernetes
short_description: Write Kubernetes manifests from the hosts' plans, and judge the NCCL job (private)
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The kubernetes_fabric role calls this.
extends_documentation_fragment: gpufabric.rdma._common.private
options:
  hosts:
    description: Write the manifests for these hosts. Without them, describe this host.
    type: list
    elements: str
  job:
    description: Judge this job instead.
    type: str
  log:
    description: Its launcher's log.
    type: str
"""

EXAMPLES = """
- name: Describe the host
  gpufabric.rdma.rdma_kubernetes:
  register: _kubernetes_fabric_host
"""

RETURN = """
directory:
  description: Where the manifests are.
  returned: with O(hosts)
  type: str
findings:
  description: What is wrong with the job.
  returned: with O(job)
  type: list
  elements: dict
"""
