# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: parse_nccl_tests
short_description: Read the output of nccl-tests
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Gate on C(busbw), as the printed average takes in the small sizes too.
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: Require 300 GB/s
  ansible.builtin.assert:
    that: (pasted | gpufabric.rdma.parse_nccl_tests)[0].busbw >= 300
"""

RETURN = """
_value:
  description: >-
    For each test in the text, C(busbw) in GB/s at C(largest_bytes), whether it is C(complete), how many values were
    C(wrong), and its C(name), C(ranks), C(hosts), C(results) and C(average_busbw).
  type: list
"""

from ..plugin_utils._action import plain
from ..plugin_utils._controller.parsers import nccl_tests
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def parse_nccl_tests(text: object) -> object:
    return nccl_tests.parse(plain(text))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"parse_nccl_tests": parse_nccl_tests}
