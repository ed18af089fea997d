#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_selftest
short_description: Write to GPU memory through each rail, for the verify role
version_added: 0.2.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - M(gpufabric.rdma.rdma_verify) calls it and judges the outcome. Use that module's C(selftest) option.
  - It does nothing on a busy host, and leaves only a record of the outcome behind.
extends_documentation_fragment: gpufabric.rdma._common
options:
  targets:
    description: Each rail's C(device), C(port), C(gid_index) and C(pkey_index), with its C(gpu) and C(methods).
    type: list
    elements: dict
    required: true
  busy_ignore:
    description: As C(rdma_busy_ignore).
    type: list
    elements: str
    default: []
  stack:
    description: A hash of the software that is tested, for the record.
    type: str
    required: true
  earlier:
    description: The recorded results. Their failures stay in the record until they are tried again.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = """
- name: Verify, with the self-test
  gpufabric.rdma.rdma_verify:
    selftest: true
"""

RETURN = """
outcome:
  description: Why the test was C(skipped), if it was, and the C(results) of each rail.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric import paths, writer
from ..module_utils._gpufabric.common import InputError
from ..module_utils._gpufabric.selftest.record import record_text
from ..module_utils._gpufabric.selftest.run import run_unless_busy
from ..module_utils._gpufabric.settings.variables import Settings


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "targets": {"type": "list", "elements": "dict", "required": True},
            "busy_ignore": {"type": "list", "elements": "str", "default": []},
            "stack": {"type": "str", "required": True},
            "earlier": {"type": "list", "elements": "dict", "default": []},
        },
        supports_check_mode=True,
    )
    settings = Settings(rdma_busy_ignore=tuple(module.params["busy_ignore"]))
    targets = module.params["targets"]
    outcome = run_unless_busy(targets, settings)
    if outcome["results"] and not module.check_mode:
        text = record_text(module.params["stack"], module.params["earlier"], targets, outcome["results"])
        try:
            writer.replace(paths.SELFTEST_RECORD, text)
        except InputError as error:
            module.warn(f"The self-test's outcome is kept only in the report. {error}")
    module.exit_json(changed=False, outcome=outcome)


if __name__ == "__main__":
    main()
