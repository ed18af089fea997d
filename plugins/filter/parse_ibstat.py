# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: parse_ibstat
short_description: Read the output of ibstat
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Reads the whole listing, or that of one device or port.
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: List the devices
  ansible.builtin.debug:
    msg: "{{ (pasted | gpufabric.rdma.parse_ibstat).devices | map(attribute='name') | list }}"
"""

RETURN = """
_value:
  description: >-
    C(devices), each with its C(name), C(firmware) and C(ports) (C(number), C(state), C(physical_state), C(rate),
    C(link_layer), C(lid) and more); and C(errors), the lines in which ibstat itself complained.
  type: dict
"""

from ..plugin_utils._action import plain
from ..plugin_utils._controller.parsers import ibstat
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def parse_ibstat(text: object) -> object:
    return ibstat.parse(plain(text))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"parse_ibstat": parse_ibstat}
