# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: nccl_ib_gid_index
short_description: Measure the RoCE v2 GID index of a host's rails
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It fails, listing each port's index, if the rails differ.
  - NCCL 2.21 and later needs no index, and one goes stale after a link flap. Prefer P(gpufabric.rdma.nccl_conf#filter).
extends_documentation_fragment: gpufabric.rdma._common.facts_filter
"""

EXAMPLES = """
- name: Show the index for perftest
  ansible.builtin.debug:
    msg: "{{ ansible_facts.rdma | gpufabric.rdma.nccl_ib_gid_index(rdma_exclude=['eno1']) }}"
"""

RETURN = """
_value:
  description: The index, or null on InfiniBand, which needs none. With a named model and no hardware, the model's.
  type: int
  sample: 3
"""

from ..module_utils._gpufabric.findings import NoSafePlanError
from ..module_utils._gpufabric.settings.nccl_keys import GID_INDEX
from ..plugin_utils._filters import as_filter_error, plan_for


@as_filter_error()
def nccl_ib_gid_index(facts: object, **variables: object) -> int | None:
    plan = plan_for(facts, variables)
    if not plan.blockers and plan.gids.targets and plan.gids.common_index is None:
        plan = plan_for(facts, {**variables, "nccl_ib_gid_index": "pin"})
    if plan.blockers:
        raise NoSafePlanError(*plan.blockers)
    return int(plan.gids.keys[GID_INDEX]) if GID_INDEX in plan.gids.keys else plan.gids.common_index


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"nccl_ib_gid_index": nccl_ib_gid_index}
