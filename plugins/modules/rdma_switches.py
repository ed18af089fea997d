#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_switches
short_description: Write each switch's configuration on the controller
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It reads the variables of the switch_fabric role, and touches no switch.
extends_documentation_fragment: gpufabric.rdma._common
"""

EXAMPLES = """
- name: Write the configurations
  gpufabric.rdma.rdma_switches:
  register: fabric
"""

RETURN = """
switches:
  description: By name, each switch's plan, which the filters that judge a switch take.
  returned: success
  type: dict
"""
