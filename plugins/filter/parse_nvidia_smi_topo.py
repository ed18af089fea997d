# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: parse_nvidia_smi_topo
short_description: Read the output of nvidia-smi topo -m
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The legends are optional.
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: Show how far the first NIC is from the first GPU
  ansible.builtin.debug:
    msg: "{{ (pasted | gpufabric.rdma.parse_nvidia_smi_topo).links.GPU0.NIC0 }}"
"""

RETURN = """
_value:
  description: >-
    C(gpus) with each one's C(cpus) and C(numa_node); C(nics) with each one's device name, or null without a
    legend; and C(links), the matrix by row and column.
  type: dict
"""

from ..plugin_utils._action import plain
from ..plugin_utils._controller.parsers import nvidia_smi_topo
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def parse_nvidia_smi_topo(text: object) -> object:
    return nvidia_smi_topo.parse(plain(text))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"parse_nvidia_smi_topo": parse_nvidia_smi_topo}
