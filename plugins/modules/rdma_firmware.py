#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = """
module: rdma_firmware
short_description: Examine a NIC's firmware image, and burn it to one card (private)
version_added: 0.3.0
author: The gpufabric.rdma maintainers (!UNKNOWN)
description:
  - The nic_firmware role calls this.
extends_documentation_fragment: gpufabric.rdma._common.private
options:
  src:
    description: The image's address, or its path on the controller.
    type: str
    required: true
  sha256:
    description: Its checksum.
    type: str
    required: true
  card:
    description: The PCI address of the card to burn it to. Without one, the image is only examined.
    type: str
  allow_downgrade:
    description: Whether it may replace newer firmware.
    type: bool
    default: false
  proxy:
    description: The proxy for the address. The action passes C(rdma_proxy).
    type: str
"""

EXAMPLES = """
- name: See which cards an image fits
  gpufabric.rdma.rdma_firmware:
    src: files/fw-ConnectX7.bin.zip
    sha256: "{{ checksum }}"
  register: image
"""

RETURN = """
image:
  description: The image's C(psid) and C(version), or null if the host has neither C(flint) nor C(mstflint).
  returned: success
  type: dict
"""

import os
import tempfile
from http.client import HTTPException

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._gpufabric import flint
from ..module_utils._gpufabric.common import Data, InputError


def read(source: str) -> bytes:
    """Return the image's bytes.

    The action has copied an image that is on the controller, and passes the copy's path.
    """
    try:
        with open_url(source, timeout=60) if "://" in source else open(source, "rb") as file:
            data: bytes = file.read(flint.LARGEST_IMAGE + 1)
    except (OSError, HTTPException) as error:
        raise InputError(f"The host cannot fetch it ({error}).") from error
    return data


def run(given: Data, *, check_mode: bool) -> Data:
    tool = flint.find_tool()
    if tool is None and given["card"]:
        raise InputError("The host has neither flint nor mstflint.")
    if tool is None:
        return {"changed": False, "image": None}
    with tempfile.NamedTemporaryFile(suffix=".bin") as file:
        file.write(flint.checked_image(read(given["src"]), given["sha256"], "It"))
        file.flush()
        image = flint.examine(tool, file.name)
        changed = bool(given["card"]) and (
            check_mode or flint.burn(tool, given["card"], file.name, image, allow_downgrade=given["allow_downgrade"])
        )
    return {"changed": changed, "image": {"psid": image.psid, "version": image.version}}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "src": {"type": "str", "required": True},
            "sha256": {"type": "str", "required": True},
            "card": {"type": "str"},
            "proxy": {"type": "str", "no_log": True},
            "allow_downgrade": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    if proxy := module.params["proxy"]:
        os.environ.update(http_proxy=proxy, https_proxy=proxy)
    try:
        module.exit_json(**run(module.params, check_mode=module.check_mode))
    except InputError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
