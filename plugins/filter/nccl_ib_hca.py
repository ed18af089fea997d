# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: nccl_ib_hca
short_description: Choose NCCL_IB_HCA from a host's hardware
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Lists the ports of the compute fabric by exact name, whether or not each is up. It fails if no choice is safe.
extends_documentation_fragment: gpufabric.rdma._common.facts_filter
"""

EXAMPLES = """
- name: Show the line for a job script
  ansible.builtin.debug:
    msg: "NCCL_IB_HCA={{ ansible_facts.rdma | gpufabric.rdma.nccl_ib_hca }}"
"""

RETURN = """
_value:
  description: The value in NCCL's syntax, whose leading equals sign asks for exact names. Null on AWS EFA.
  type: str
  sample: =mlx5_0:1,mlx5_3:1
"""

from ..module_utils._gpufabric.findings import NoSafePlanError
from ..plugin_utils._filters import as_filter_error, plan_for

# The list of ports stands, whatever their links and addresses do.
_HARMLESS = ("port_down", "gid_missing", "gid_mismatch")


@as_filter_error()
def nccl_ib_hca(facts: object, **variables: object) -> str | None:
    plan = plan_for(facts, variables)
    causes = [cause for cause in plan.blockers if cause.id not in _HARMLESS]
    if causes:
        raise NoSafePlanError(*causes)
    return plan.hca


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"nccl_ib_hca": nccl_ib_hca}
