#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_lock
short_description: Take or release the lock that lets one run at a time change a host (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Replaces C(/var/lib/gpufabric.lock) in one step, unless another run holds it.
extends_documentation_fragment: gpufabric.rdma._common.private
attributes:
  check_mode:
    description: Can run in check mode.
    support: none
options:
  replaces:
    description: The lock is changed only if there is none, or if its text holds one of these.
    type: list
    elements: str
    required: true
  content:
    description: The lock's new text. Unset, the lock is deleted.
    type: str
"""

EXAMPLES = """
- name: Release a lock
  gpufabric.rdma.rdma_lock:
    replaces: [3f9c0a]
"""

RETURN = """
other:
  description: The text of another run's lock, or null if there was none.
  returned: always
  type: str
"""

import fcntl
import os
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric import paths
from ..module_utils._gpufabric.common import InputError
from ..module_utils._gpufabric.writer import replace


def swap(replaces: list[str], content: str | None) -> str | None:
    lock = Path(paths.RUN_LOCK)
    directory = os.open(lock.parent, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        present = lock.read_text(encoding="utf-8", errors="replace") if lock.exists() else ""
        if present and not any(text in present for text in replaces):
            return present
        if content:
            replace(str(lock), content)
        elif lock.exists():
            lock.unlink()
        return None
    finally:
        os.close(directory)


def main() -> None:
    module = AnsibleModule(
        argument_spec={"replaces": {"type": "list", "elements": "str", "required": True}, "content": {"type": "str"}}
    )
    try:
        module.exit_json(changed=False, other=swap(module.params["replaces"], module.params["content"]))
    except (InputError, OSError) as error:
        module.fail_json(msg=f"The host cannot be locked against other runs: {error}")


if __name__ == "__main__":
    main()
