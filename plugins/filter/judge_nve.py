# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: judge_nve
short_description: Hold Onyx's show interface nve 1 against the plan
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It also takes the C(detail), or both texts together, and then checks each VLAN's VNI.
positional: plan
options:
  plan:
    description: One switch of C(switches/plan.json), or of C(switch_fabric_plan.switches).
    type: dict
    required: true
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: Require that the leaf is as planned
  ansible.builtin.assert:
    that: pasted | gpufabric.rdma.judge_nve(switch_fabric_plan.switches.leaf1) == []
"""

RETURN = """
_value:
  description: >-
    The findings, each with C(id), C(severity), C(subject), C(message) and C(remedy).
  type: list
"""

from ..plugin_utils._action import plain
from ..plugin_utils._controller.switches import state
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def judge_nve(text: object, plan: object) -> object:
    return [item.to_data() for item in state.judge_nve(plain(text), state.checked_plan(plain(plan)))]


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"judge_nve": judge_nve}
