#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_backup
short_description: Copy files before they are replaced or deleted (internal)
version_added: 0.3.0
author: The gpufabric.rdma maintainers
description:
  - Copies each file to the same path under C(/var/backups/gpufabric), and says so. An earlier copy is numbered. Its
    options may change in any release.
extends_documentation_fragment: gpufabric.rdma._common
options:
  paths:
    description: The files.
    type: list
    elements: str
    required: true
  secrets:
    description: Texts that must not be in a copy. The action plugin fills this in from the collection's variables.
    type: list
    elements: str
    default: []
"""

EXAMPLES = """
- name: Back nccl.conf up
  gpufabric.rdma.rdma_backup:
    paths: [/etc/nccl.conf]
"""

RETURN = """
changed:
  description: Always true, as the files are copied whatever they hold.
  returned: success
  type: bool
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.command.files import back_up
from ..module_utils._gpufabric.common import InputError


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "paths": {"type": "list", "elements": "str", "required": True},
            "secrets": {"type": "list", "elements": "str", "default": [], "no_log": True},
        },
        supports_check_mode=True,
    )
    if module.check_mode:
        module.exit_json(changed=True)
    try:
        # A file may have been safe only by the mode of its directory.
        os.makedirs(paths.BACKUPS, 0o700, exist_ok=True)
        for path in module.params["paths"]:
            back_up(path, paths.BACKUPS + path, module.params["secrets"])
    except OSError as error:
        module.fail_json(msg=f"{paths.BACKUPS} cannot be made: {error.strerror}. See `df -h /var/backups`.")
    except InputError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
