# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: parse_perftest
short_description: Read the output of ib_write_bw and its kin
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Bandwidth is in Gb/s, whatever unit the tool printed.
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: Require 360 Gb/s
  ansible.builtin.assert:
    that: (pasted | gpufabric.rdma.parse_perftest).gbps >= 360
"""

RETURN = """
_value:
  description: >-
    C(gbps), the average at the largest size; C(results) for each size; and the C(device) and C(mtu).
  type: dict
"""

from ..plugin_utils._action import plain
from ..plugin_utils._controller.parsers import perftest
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def parse_perftest(text: object) -> object:
    return perftest.parse(plain(text))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"parse_perftest": parse_perftest}
