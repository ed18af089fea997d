#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_settings
short_description: Check and normalise the collection's variables
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Fails with every bad variable at once and what each allows, and with each name that looks mistyped.
  - It does not connect to the host.
extends_documentation_fragment: gpufabric.rdma._common
options:
  across:
    description: Hold these hosts' earlier results, registered as C(_rdma_variables), against each other instead.
    type: list
    elements: str
  driver:
    description: Whether the C(nvidia_driver_*) variables apply. Other driver roles use some of the same names.
    type: bool
    default: true
"""

EXAMPLES = """
- name: Stop early on a bad variable
  gpufabric.rdma.rdma_settings:
  register: checked
"""

RETURN = """
settings:
  description: Every variable but the credentials, each in one type however it was typed.
  returned: success
  type: dict
live:
  description: False if C(rdma_sysroot) or C(rdma_snapshot) stands in for the host.
  returned: success
  type: bool
"""
