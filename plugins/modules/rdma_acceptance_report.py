#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_acceptance_report
short_description: Write acceptance.html and parts.csv (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The accept playbook calls this.
extends_documentation_fragment: gpufabric.rdma._common.private
options:
  soak_minutes:
    description: The length of the soak, unless C(benchmark_soak_minutes) is set.
    type: float
    required: true
  started:
    description: What the first call returned. Without it, the page says that the run is unfinished.
    type: float
"""

EXAMPLES = """
- name: Write the list of parts, and a first page
  gpufabric.rdma.rdma_acceptance_report:
    soak_minutes: 10
  run_once: true
"""

RETURN = """
started:
  description: The time.
  returned: without O(started)
  type: float
failures:
  description: By host, why it is not accepted.
  returned: with O(started)
  type: dict
"""
