#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_removal_info
short_description: Ask what removing some packages would take with it
version_added: 0.2.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The host's own apt or dnf resolves the removal, and changes nothing. The C(remove) playbook uses it.
extends_documentation_fragment: gpufabric.rdma._common
options:
  manager:
    description: The package manager.
    type: str
    choices: [apt, dnf]
    required: true
  names:
    description: The packages that must go. Those that are not installed are passed over.
    type: list
    elements: str
    default: []
  unless_needed:
    description: Packages that go too, unless other software needs them.
    type: list
    elements: str
    default: []
  spared:
    description: Dependencies that stay even if nothing needs them any more.
    type: list
    elements: str
    default: []
"""

EXAMPLES = """
- name: Ask what needs DKMS
  gpufabric.rdma.rdma_removal_info:
    manager: apt
    names: [dkms]
  register: outcome
"""

RETURN = """
removed:
  description: The packages that would go, with the dependencies that nothing else needs.
  returned: always
  type: list
  elements: str
dependents:
  description: Those among them that someone installed on purpose, and that cannot stay without O(names).
  returned: always
  type: list
  elements: str
kept:
  description: Those of O(unless_needed) that would stay.
  returned: always
  type: list
  elements: str
edited:
  description: The configuration files of the removed packages that differ from the packaged ones.
  returned: always
  type: list
  elements: str
  version_added: 0.3.0
error:
  description: Why the removal cannot be done, or null.
  returned: always
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric.package_manager.removal import resolve_removal


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf"], "required": True},
            "names": {"type": "list", "elements": "str", "default": []},
            "unless_needed": {"type": "list", "elements": "str", "default": []},
            "spared": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    module.exit_json(changed=False, **resolve_removal(module.params))


if __name__ == "__main__":
    main()
