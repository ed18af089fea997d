"""Documentation that several plugins share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Shows what it changes in diff mode.
    support: N/A
    details: It changes nothing on the host.
"""

    PRIVATE = """
options: {}
notes:
  - This module is private to the collection's own roles and playbooks. Its name, options and results may change in any
    release, so do not call it from your own plays.
"""

    SETTINGS = """
options:
  settings:
    description:
      - Variables of the collection, such as C(rdma_nic_model) or C(rdma_sysroot), for this task alone.
      - The host's own variables apply where this names none.
    type: dict
    default: {}
"""

    FACTS_FILTER = """
options:
  _input:
    description:
      - The facts from M(gpufabric.rdma.rdma_facts).
      - Any variable of the collection can follow as a keyword. A filter does not see the inventory, so pass
        on those that you have set, as in C(rdma_exclude=rdma_exclude).
    type: dict
    required: true
  rdma_nic_model:
    description: V(auto), or a model such as V(cx7_ib) or V(cx6_roce).
    type: str
    default: auto
  rdma_fabric_subnets:
    description: The CIDRs of the compute fabric.
    type: list
    elements: str
  rdma_exclude:
    description: Devices to leave out, by name, netdev or PCI address.
    type: list
    elements: str
"""

    PASTED = """
options:
  _input:
    description:
      - The text, its lines, or the registered result of the command.
      - CRLF, spaces for tabs, colour codes, shell prompts and a launcher's prefix on each line are fine.
      - Cut-off or foreign text is an error that names the line.
    type: raw
    required: true
"""
