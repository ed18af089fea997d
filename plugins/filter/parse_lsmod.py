# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: parse_lsmod
short_description: Read the output of lsmod
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - A module counts as loaded only if it starts a row, not where it is part of a name or among the holders.
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: Say whether peermem is loaded
  ansible.builtin.debug:
    msg: "{{ 'nvidia_peermem' in pasted | gpufabric.rdma.parse_lsmod }}"
"""

RETURN = """
_value:
  description: By module name, its C(size), C(use_count) and C(used_by).
  type: dict
"""

from ..plugin_utils._action import plain
from ..plugin_utils._controller.parsers import lsmod
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def parse_lsmod(text: object) -> object:
    return lsmod.parse(plain(text))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"parse_lsmod": parse_lsmod}
