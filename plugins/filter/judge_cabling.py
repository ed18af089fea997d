# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: judge_cabling
short_description: Name the miscabled rails and slow links in ibnetdiscover's output
version_added: 0.2.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It needs no login on the hosts, and no subnet manager. Each adapter's description must be its host and its device.
positional: declared
options:
  declared:
    description: By host and then by device, the name or GUID of its switch. The others are held to the majority.
    type: dict
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: Show what is miscabled
  ansible.builtin.debug:
    msg: "{{ (pasted | gpufabric.rdma.judge_cabling).findings }}"
"""

RETURN = """
_value:
  description: >-
    C(findings), each with C(id), C(severity), C(subject), C(message) and C(remedy); C(csv), the cables to move; and
    C(topology_conf), for Slurm.
  type: dict
"""

from ..module_utils._gpufabric.common import InputError
from ..module_utils._gpufabric.settings.roles.cabling import read_map
from ..module_utils._gpufabric.settings.values import mapping
from ..plugin_utils._action import plain
from ..plugin_utils._controller.cabling.discovered import judge_fabric
from ..plugin_utils._controller.parsers import ibnetdiscover
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def judge_cabling(text: object, declared: object = None) -> object:
    try:
        by_host = {host: read_map(own) for host, own in mapping(plain(declared or {})).items()}
    except InputError as error:
        raise InputError("The declared map must give each host a mapping of its devices to switches.") from error
    return judge_fabric(ibnetdiscover.parse(plain(text)), by_host)


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"judge_cabling": judge_cabling}
