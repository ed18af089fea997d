#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_transaction_info
short_description: Ask what an install would add and remove
version_added: 0.2.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The host's own apt or dnf resolves the install, with sources that need not be on the host yet. Preflight uses it.
    It leaves the host's sources and caches alone.
extends_documentation_fragment: gpufabric.rdma._common
options:
  manager:
    description: The package manager.
    type: str
    choices: [apt, dnf]
    required: true
  specs:
    description: Packages, as the package manager takes them. Without any, only the sources are read.
    type: list
    elements: str
    default: []
  allow_erasing:
    description: Whether dnf may remove what conflicts. apt always may.
    type: bool
    default: false
  files:
    description: By path, the text of the sources, keys and pins to take as written. Null takes a file as deleted.
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Ask what DKMS would bring with it
  gpufabric.rdma.rdma_transaction_info:
    manager: dnf
    specs: [dkms]
  register: outcome
"""

RETURN = """
added:
  description: The names of the packages that would be installed. Upgrades and downgrades are left out.
  returned: always
  type: list
  elements: str
changed_versions:
  description: The names of those that would be upgraded or downgraded.
  returned: always
  type: list
  elements: str
  version_added: 0.3.0
removed:
  description: The names of those that would be removed.
  returned: always
  type: list
  elements: str
error:
  description: Why the install cannot be done, or null.
  returned: always
  type: str
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric.package_manager.transaction import resolve


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf"], "required": True},
            "specs": {"type": "list", "elements": "str", "default": []},
            "allow_erasing": {"type": "bool", "default": False},
            "files": {"type": "dict", "default": {}, "no_log": True},
        },
        supports_check_mode=True,
    )
    for path in module.params["files"]:
        if path != os.path.abspath(path):
            module.fail_json(msg=f"{path} must be a whole path with no `..` in it.")
    module.exit_json(changed=False, **resolve(module.params))


if __name__ == "__main__":
    main()
