# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: library_settings
short_description: Give the rails, GID and traffic class in the grammar of UCX, NVSHMEM or Mooncake
version_added: 0.2.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - These are the values that C(rdma_libraries) writes. It fails if no plan is safe.
extends_documentation_fragment: gpufabric.rdma._common.facts_filter
positional: library
options:
  library:
    description: Whose grammar.
    type: str
    required: true
    choices: [ucx, nvshmem, mooncake]
"""

EXAMPLES = """
- name: Show the variables for a job's environment
  ansible.builtin.debug:
    msg: "{{ ansible_facts.rdma | gpufabric.rdma.library_settings('ucx') }}"
"""

RETURN = """
_value:
  description: Each variable's value, by its name.
  type: dict
  sample: {UCX_NET_DEVICES: "mlx5_0:1,mlx5_3:1"}
"""

from ..module_utils._gpufabric.common import InputError, listed
from ..module_utils._gpufabric.jobs.libraries import LIBRARIES
from ..plugin_utils._filters import as_filter_error, facts_in, plan_with_rails


@as_filter_error()
def library_settings(facts: object, library: str = "", **variables: object) -> dict[str, str]:
    if str(library).lower() not in LIBRARIES:
        raise InputError(f"The library must be one of {listed(LIBRARIES)}. It is {str(library)!r}.")
    return LIBRARIES[str(library).lower()].keys(plan_with_rails(facts, variables), facts_in(facts))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"library_settings": library_settings}
