# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: gpu_nic_map
short_description: Map each GPU to its nearest rails, for an inference server
version_added: 0.2.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - GPUs are numbered in the order of the PCI bus, as by nvidia-smi, and by CUDA with C(CUDA_DEVICE_ORDER=PCI_BUS_ID).
    It fails if no plan is safe.
extends_documentation_fragment: gpufabric.rdma._common.facts_filter
"""

EXAMPLES = """
- name: Show the map as JSON
  ansible.builtin.debug:
    msg: "{{ ansible_facts.rdma | gpufabric.rdma.gpu_nic_map | to_json }}"
"""

RETURN = """
_value:
  description: By each GPU's number, the names of its nearest devices, with commas between them.
  type: dict
  sample: {"0": mlx5_0, "1": mlx5_3}
"""

from ..module_utils._gpufabric.jobs.libraries import nearest_nics
from ..plugin_utils._filters import as_filter_error, plan_with_rails


@as_filter_error()
def gpu_nic_map(facts: object, **variables: object) -> dict[str, str]:
    return nearest_nics(plan_with_rails(facts, variables))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"gpu_nic_map": gpu_nic_map}
