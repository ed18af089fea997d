#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_traffic
short_description: Run one round of a benchmark's commands side by side (private)
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The benchmark role calls this.
extends_documentation_fragment: gpufabric.rdma._common.private
options:
  jobs:
    description: >-
      Each has an C(argv), and may have one to run C(otherwise) if that fails, or a text that means it should be
      tried C(again_while) time is left.
    type: list
    elements: dict
    default: []
  seconds:
    description: How long each may take.
    type: int
    default: 20
  delay:
    description: Seconds to wait first, so that all hosts start together.
    type: float
    default: 0
  find:
    description: Programs to look for.
    type: list
    elements: str
    default: []
"""

EXAMPLES = """
- name: Ping two gateways at once
  gpufabric.rdma.rdma_traffic:
    jobs:
      - argv: [ping, -c1, 192.0.2.1]
      - argv: [ping, -c1, 192.0.2.129]
"""

RETURN = """
outcomes:
  description: Each job's C(rc) and C(output).
  returned: always
  type: list
  elements: dict
programs:
  description: The path of each program in O(find), or null.
  returned: always
  type: dict
"""

import shutil
import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric.processes import run_all


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "jobs": {"type": "list", "elements": "dict", "default": []},
            "seconds": {"type": "int", "default": 20},
            "delay": {"type": "float", "default": 0},
            "find": {"type": "list", "elements": "str", "default": []},
        }
    )
    given = module.params
    time.sleep(max(given["delay"], 0))
    programs = {name: shutil.which(name) for name in given["find"]}
    module.exit_json(changed=False, outcomes=run_all(given["jobs"], given["seconds"]), programs=programs)


if __name__ == "__main__":
    main()
