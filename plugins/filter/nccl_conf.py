# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: nccl_conf
short_description: Render the nccl.conf that the nccl role would write
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Keys of the host's present file that the collection does not own are kept. It fails if no plan is safe.
extends_documentation_fragment: gpufabric.rdma._common.facts_filter
"""

EXAMPLES = """
- name: Show the file
  ansible.builtin.debug:
    msg: "{{ ansible_facts.rdma | gpufabric.rdma.nccl_conf(nccl_settings={'NCCL_DEBUG': 'WARN'}) }}"
"""

RETURN = """
_value:
  description: The text of the file.
  type: str
"""

from ..module_utils._gpufabric.findings import NoSafePlanError
from ..plugin_utils._filters import as_filter_error, plan_for


@as_filter_error()
def nccl_conf(facts: object, **variables: object) -> str:
    plan = plan_for(facts, variables, keep_file=True)
    if plan.conf is None:
        raise NoSafePlanError(*plan.blockers)
    return plan.conf


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"nccl_conf": nccl_conf}
