#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_files
short_description: Write and delete the files that a role has planned (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Each file is replaced atomically, after a copy of it is made under C(/var/backups/gpufabric). If systemd reads
    one of them, it is reloaded. With no option, all of the role's pending files are written and deleted.
extends_documentation_fragment:
  - gpufabric.rdma._common
  - gpufabric.rdma._common.private
attributes:
  diff_mode:
    support: full
    details: The text of a file that holds or held a password is not shown.
options:
  write:
    description: Write the pending files of these groups.
    type: list
    elements: str
    choices: [records, repositories, locks, configuration]
  delete:
    description: Delete the unwanted files of these groups.
    type: list
    elements: str
    choices: [records, repositories, locks, configuration]
  records:
    description: The text of further records to write, by path. An empty text is left out.
    type: dict
  back_up:
    description: Further files to copy, because a later task replaces or deletes them.
    type: list
    elements: str
  changes:
    description: What to do with each file, in order. The action plugin fills this in.
    type: list
    elements: dict
    default: []
  secrets:
    description: Texts that must not be in a copy. The action plugin fills this in from the collection's variables.
    type: list
    elements: str
    default: []
"""

EXAMPLES = """
- name: Add the DOCA repository
  gpufabric.rdma.rdma_files:
    write: [repositories]
"""

RETURN = """
written:
  description: The paths that were written.
  returned: success
  type: list
  elements: str
deleted:
  description: The paths that were deleted.
  returned: success
  type: list
  elements: str
backups:
  description: The paths of the copies that were made.
  returned: success
  type: list
  elements: str
"""

import base64
import os
import shlex
import stat
from functools import partial
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric import writer
from ..module_utils._gpufabric.common import Data, InputError


class Changes:
    def __init__(self, module: AnsibleModule) -> None:
        self.module = module
        self.result: Data = {"written": [], "deleted": [], "backups": [], "reloaded_for": [], "before": {}}

    def make_all(self, changes: list[Data]) -> None:
        try:
            for change in changes:
                self._make(change)
        finally:
            # Also after an error, because the next run finds the earlier files right and so would not reload.
            done = {*self.result["written"], *self.result["deleted"]}
            self._reload_systemd(
                [each["path"] for each in changes if each.get("reload_systemd") and each["path"] in done]
            )

    def _make(self, change: Data) -> None:
        path = change["path"]
        if "content" in change:
            self._write(change, os.path.realpath(path) if change.get("follow") else path)
            return
        self._back_up(change, path)
        if change["state"] == "absent" and os.path.lexists(path):
            self.result["deleted"].append(path)
            if not self.module.check_mode:
                writer.delete(path)

    def _write(self, change: Data, target: str) -> None:
        content, mode = base64.b64decode(change["content"]), int(change["mode"], 8)
        before = Path(target).read_bytes() if os.path.isfile(target) else None
        if before == content and stat.S_IMODE(os.stat(target).st_mode) == mode:
            return
        self.result["written"].append(change["path"])
        if change["read_before"]:
            self.result["before"][change["path"]] = (before or b"").decode(errors="replace")
        if self.module.check_mode:
            return
        self._back_up(change, target)
        new_paths = [str(path) for path in (Path(target), *Path(target).parents) if not path.exists()]
        writer.replace(target, content, mode, validate=partial(self._validate, change))
        for path in new_paths:
            self.module.set_default_selinux_context(path, False)

    def _back_up(self, change: Data, source: str) -> None:
        if self.module.check_mode or not os.path.isfile(source):
            return
        if change.get("back_up"):
            self.result["backups"].append(writer.back_up(source, change["path"], self.module.params["secrets"]))
        if change.get("back_up_beside"):
            self.result["backups"].append(writer.back_up_beside(source))

    def _reload_systemd(self, paths: list[str]) -> None:
        self.result["reloaded_for"] = paths
        if paths and not self.module.check_mode:
            status, __, errors = self.module.run_command(["systemctl", "daemon-reload"])
            if status:
                raise InputError(
                    f"`systemctl daemon-reload` failed: {errors.strip()} Run it yourself, and then site again."
                )

    def _validate(self, change: Data, new: str) -> None:
        if command := change.get("validate"):
            status, output, errors = self.module.run_command([word.replace("%s", new) for word in shlex.split(command)])
            if status:
                raise InputError(
                    f"{change['path']} is left as it is, because its new text is refused: {errors or output}"
                )


def main() -> None:
    groups = {"type": "list", "elements": "str", "choices": ["records", "repositories", "locks", "configuration"]}
    module = AnsibleModule(
        argument_spec={
            "write": groups,
            "delete": groups,
            "records": {"type": "dict"},
            "back_up": {"type": "list", "elements": "str"},
            "changes": {"type": "list", "elements": "dict", "default": []},
            "secrets": {"type": "list", "elements": "str", "default": [], "no_log": False},
        },
        supports_check_mode=True,
    )
    changes = Changes(module)
    try:
        changes.make_all(module.params["changes"])
    except OSError as error:
        module.fail_json(msg=f"{error.filename} cannot be read: {error.strerror}. Run as root.")
    except InputError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=any(changes.result.values()), **changes.result)


if __name__ == "__main__":
    main()
