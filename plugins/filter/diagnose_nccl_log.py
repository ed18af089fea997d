# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
name: diagnose_nccl_log
short_description: Diagnose a log from NCCL_DEBUG=INFO
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - It finds a fall back to TCP, channels without GPUDirect, unplanned ports, and the likely cause of errors.
options:
  hcas:
    description: The planned ports, as a list or an exact NCCL_IB_HCA value; or a mapping of those by host name.
    type: raw
extends_documentation_fragment: gpufabric.rdma._common.pasted
"""

EXAMPLES = """
- name: Show what is wrong
  ansible.builtin.debug:
    msg: "{{ (pasted | gpufabric.rdma.diagnose_nccl_log(hcas=['mlx5_0', 'mlx5_3'])).findings }}"
"""

RETURN = """
_value:
  description: >-
    C(findings), and what the log shows of C(version), C(networks), C(hcas), C(channels), C(gpudirect_channels),
    C(gids), C(mtus), C(queue_pairs), C(ece), C(settings) and C(errors).
  type: dict
"""

from ..module_utils._gpufabric.settings.values import items
from ..plugin_utils._action import plain
from ..plugin_utils._controller.benchmark.nccl_diagnosis import diagnose
from ..plugin_utils._controller.parsers import nccl_log
from ..plugin_utils._filters import as_filter_error


@as_filter_error()
def diagnose_nccl_log(text: object, hcas: object = None) -> object:
    def names(value: object) -> list[str]:
        return [str(name).lstrip("=") for name in items(value or [])]

    log, given = nccl_log.parse(plain(text)), plain(hcas)
    planned = {host: names(value) for host, value in given.items()} if isinstance(given, dict) else names(given)
    return {**log, "findings": [item.to_data() for item in diagnose(log, planned)]}


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"diagnose_nccl_log": diagnose_nccl_log}
