#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_trial_build
short_description: Compile OFED in a scratch directory before it is installed (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Downloads OFED's DKMS package from the host's sources, compiles it, and deletes the result. It fails with the
    compiler's first error.
extends_documentation_fragment: gpufabric.rdma._common.private
attributes:
  check_mode:
    description: Can run in check mode.
    support: none
options:
  manager:
    description: The package manager.
    type: str
    choices: [apt, dnf]
    required: true
  package:
    description: The package, as the package manager takes it.
    type: str
    required: true
  kernels:
    description: The kernel releases to compile for. Their headers must be installed.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Compile OFED on trial
  gpufabric.rdma.rdma_trial_build:
    manager: apt
    package: mlnx-ofed-kernel-dkms
    kernels: [6.8.0-147-generic]
"""

RETURN = """
msg:
  description: The compiler's first error, and what to do about it.
  returned: failure
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric.package_manager.scratch import SourceError
from ..module_utils._gpufabric.package_manager.trial import build_on_trial


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf"], "required": True},
            "package": {"type": "str", "required": True},
            "kernels": {"type": "list", "elements": "str", "required": True},
        }
    )
    try:
        failure = build_on_trial(module.params["manager"], module.params["package"], module.params["kernels"])
    except (SourceError, OSError) as error:
        module.fail_json(msg=f"The trial build of OFED could not start: {error}")
    if failure:
        remedy = "Set ofed_version to a release that supports this kernel, or set ofed_source=inbox."
        if "No space left" in failure:
            remedy = "Free some space; `df -h /var/lib` shows how much there is."
        module.fail_json(msg=f"{failure}\nThis was a trial build, so the RDMA stack was not touched. {remedy}")
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
