# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: parse_show_gids
short_description: Read the output of show_gids
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Reads the whole table, or some rows of it without the header.
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: List the routable entries
  ansible.builtin.debug:
    msg: "{{ pasted | gpufabric.rdma.parse_show_gids | selectattr('routable') | list }}"
"""

RETURN = """
_value:
  description: Each entry's C(device), C(port), C(index), C(gid), C(address), C(version), C(netdev) and C(routable).
  type: list
"""

from ..plugin_utils._action import plain
from ..plugin_utils._controller.parsers import show_gids
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def parse_show_gids(text: object) -> object:
    return show_gids.parse(plain(text))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"parse_show_gids": parse_show_gids}
