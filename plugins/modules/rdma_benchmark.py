#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_benchmark
short_description: Plan and judge the rounds of a benchmark (private)
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The benchmark role calls this.
extends_documentation_fragment: gpufabric.rdma._common.private
options:
  hosts:
    description: Set up the next round among these hosts, or report. Without them, describe this host's rails.
    type: list
    elements: str
  session:
    description: What the last round returned.
    type: dict
  soak_minutes:
    description: The length of the soak, unless C(benchmark_soak_minutes) is set.
    type: float
    default: 0
    version_added: 0.3.0
"""

EXAMPLES = """
- name: Describe the rails
  gpufabric.rdma.rdma_benchmark:
  register: _benchmark_host
"""

RETURN = """
session:
  description: The tests so far, and each host's C(jobs) in the next round.
  returned: with O(hosts)
  type: dict
failures:
  description: By host, why it failed.
  returned: after the last round
  type: dict
"""
