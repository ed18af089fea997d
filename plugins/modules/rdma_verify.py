#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_verify
short_description: Check that GPUDirect RDMA is ready, and say what to do if not
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Checks what people check with C(lsmod) and C(ibstat), for every port that the plan chooses as a rail;
    and nccl.conf as NCCL would read it, PCIe links, ACS, the IOMMU, locked memory and fabric manager;
    and the GPUs' health, Xids and error counters.
  - The task fails if any finding is an error. C(verify_ignore) and C(verify_waivers) waive findings.
  - It reads the host with M(gpufabric.rdma.rdma_facts), once unless it waits.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.settings
options:
  wait:
    description: Seconds to wait at most for links to train and get their GIDs. The default is C(verify_wait), or 0.
    type: int
  facts:
    description: Facts from M(gpufabric.rdma.rdma_facts) to judge, in place of reading the host again.
    type: dict
  deferred:
    description: Why this run left its work on the host undone. Errors other than link faults then count as warnings.
    type: str
  selftest:
    description: Whether to write to GPU memory through each rail of an idle host. The default is C(verify_selftest).
    type: bool
  changed:
    description: Whether this run has changed the host. The self-test then runs, unless it is turned off.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Verify, giving the links two minutes
  gpufabric.rdma.rdma_verify:
    wait: 120
    settings:
      rdma_expected_rails: 8
"""

RETURN = """
passed:
  description: Whether no finding is an error.
  returned: when the host was read
  type: bool
findings:
  description: Each with C(id), C(severity), C(subject), C(message) and C(remedy), the worst first.
  returned: when the host was read
  type: list
  elements: dict
  sample:
    - id: port_down
      severity: error
      subject: mlx5_3:1
      message: It is DOWN/Polling, not ACTIVE/LinkUp, so jobs run without it.
      remedy: Check the cable and the switch port.
only_link_faults:
  description: Whether there are errors, and all of them come from cables and switches.
  returned: when the host was read
  type: bool
summary:
  description: The GPUs, driver, OFED and GPUDirect method, and each rail's state, link layer, rate, MTU and GID index.
  returned: when the host was read
  type: dict
unchecked:
  description: The checks that the facts could not feed, as with a copy of a host or an older snapshot.
  returned: when the host was read
  type: list
  elements: str
waivers:
  description: C(verify_waivers), with each port under its full name.
  returned: when the host was read
  type: list
  elements: dict
strict:
  description: The value of C(verify_strict).
  returned: when the host was read
  type: bool
selftest_recorded:
  description: Whether the host has a record of its last self-test.
  returned: when the host was read
  type: bool
waived:
  description: The ids in C(verify_ignore).
  returned: when the host was read
  type: list
  elements: str
"""
