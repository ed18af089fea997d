#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_facts
short_description: Read a host's RDMA devices, GPUs, PCIe tree and driver stack
version_added: 0.1.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - Reads sysfs, procfs and a few files in one call. It works before OFED, the driver or C(ibstat) are installed.
  - A value that cannot be read is null. Without root, that includes ACS and the VPD that marks NVSwitch management.
extends_documentation_fragment: gpufabric.rdma._common
options:
  root:
    description: A copy of a host's root directory to read in place of the live host. No command is run for a copy.
    type: path
    default: /
  kernel:
    description: The kernel release whose installed modules are described. The default is the running one.
    type: str
  nccl_conf_path:
    description: The NCCL configuration file to read.
    type: str
    default: /etc/nccl.conf
  packages:
    description: Packages to report besides those of OFED and the driver.
    type: list
    elements: str
    default: []
  files:
    description: Also read the text of these files.
    type: list
    elements: str
    default: []
  qos:
    description: Also read each RDMA card's trust, PFC and ECN settings, with C(mlnx_qos).
    type: bool
    default: false
  firmware:
    description: Also read these firmware settings of each card, with C(mlxconfig) or C(mstconfig).
    type: list
    elements: str
    default: []
  links:
    description: Also read each port's bit errors and optical module, the stored firmware, and the GPUs' serial numbers.
    type: bool
    default: false
    version_added: 0.3.0
  vfs:
    description: If an RDMA card offers fewer virtual functions than this, also read its firmware's SR-IOV settings.
    type: int
    default: 0
    version_added: 0.3.0
  image:
    description: Ignore the running kernel and the hardware, which are the builder's, and take the newest kernel.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Read the host
  gpufabric.rdma.rdma_facts:

- name: Show the RDMA devices
  ansible.builtin.debug:
    msg: "{{ ansible_facts.rdma.devices | map(attribute='name') | list }}"
"""

RETURN = """
ansible_facts:
  description: The facts, all under one key.
  returned: always
  type: dict
  contains:
    rdma:
      description: What the filters of this collection take as input. Keys that are not listed here serve the roles.
      type: dict
      contains:
        schema:
          description: The version of this layout.
          type: int
        devices:
          description: Each RDMA device with its PCI address, firmware and ports, and their state, rate and GIDs.
          type: list
          elements: dict
        netdevs:
          description: Network interfaces by name, with MTU, networks and the interfaces beneath them.
          type: dict
        default_route:
          description: The interfaces that carry the main table's default route.
          type: list
          elements: str
        gpus:
          description: Each GPU's PCI address, model and NUMA node.
          type: list
          elements: dict
        pci:
          description: GPUs, NICs and the bridges above them, by address, each with its C(parents).
          type: dict
        numa_nodes:
          description: The CPUs and socket of each NUMA node.
          type: dict
        modules:
          description: The stack's kernel modules that are C(loaded), and those that are C(installed).
          type: dict
        ofed:
          description: Whether OFED is present, its version, and whether it is the legacy MLNX_OFED.
          type: dict
        driver:
          description: The NVIDIA driver's loaded and installed versions, and whether its modules are the open ones.
          type: dict
        packages:
          description: The versions of the stack's installed packages.
          type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._gpufabric.common import InputError
from ..module_utils._gpufabric.probe.host import probe


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "root": {"type": "path", "default": "/"},
            "kernel": {"type": "str"},
            "nccl_conf_path": {"type": "str", "default": "/etc/nccl.conf"},
            "packages": {"type": "list", "elements": "str", "default": []},
            "image": {"type": "bool", "default": False},
            "files": {"type": "list", "elements": "str", "default": []},
            "vfs": {"type": "int", "default": 0},
            "links": {"type": "bool", "default": False},
            "qos": {"type": "bool", "default": False},
            "firmware": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    given = dict(module.params)
    try:
        facts = probe(nccl_conf=given.pop("nccl_conf_path"), **given)
    except InputError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, ansible_facts={"rdma": facts})


if __name__ == "__main__":
    main()
