"""Getting a firmware image to the module that examines or burns it."""

from __future__ import annotations

import os

from ..module_utils._gpufabric.common import Data, InputError
from ..module_utils._gpufabric.settings.roles.nic_firmware import FirmwareImage
from ..module_utils._gpufabric.settings.variables import normalise
from ._action import Action


def call_with_image(action: Action, image: FirmwareImage, arguments: Data) -> Data:
    source = image["src"]
    try:
        if "://" not in source:
            path = os.path.abspath(os.path.expanduser(source))
            if not os.path.isfile(path):
                raise InputError(f"The controller has no file {path}.")
            source = action.upload(path)
        proxy = normalise({"rdma_proxy": action.variable("rdma_proxy")}).rdma_proxy
        return action.call("rdma_firmware", {**arguments, "src": source, "sha256": image["sha256"], "proxy": proxy})
    except InputError as error:
        raise InputError(f"The image {image['src']} in nic_firmware_images: {error}") from error
