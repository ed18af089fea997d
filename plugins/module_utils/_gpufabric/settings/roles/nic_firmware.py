"""The variables of the nic_firmware role."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict, cast

from ...common import InputError
from .. import values
from ..declaration import variable
from ..values import boolean, matching, text


class FirmwareImage(TypedDict):
    src: str
    sha256: str


@values.reader("an address, or a path on the controller")
def _source(value: object) -> str:
    return values.url(value) if "://" in str(value) else text(value)


@values.reader("a checksum")
def _checksum(value: object) -> str:
    digits = str(value).strip().lower().removeprefix("sha256:")
    return matching(r"[0-9a-f]{64}", "the 64 hexadecimal digits that `sha256sum` prints")(digits)


@values.reader("a list of mappings")
def _images(value: object) -> tuple[FirmwareImage, ...]:
    images = values.records(value, {"src": _source, "sha256": _checksum}, "src", "sha256")
    if len({image["sha256"] for image in images}) < len(images):
        raise InputError("has one sha256 twice")
    return cast("tuple[FirmwareImage, ...]", images)


@dataclass(frozen=True)
class NicFirmwareVariables:
    nic_firmware_images: tuple[FirmwareImage, ...] = variable(
        [],
        _images,
        "The images to burn to the cards that they fit. Each has its `sha256` and a `src`, which is an address that the"
        " hosts can reach or a path on the controller. An image is a .bin file, or a zip file that holds one.",
    )
    nic_firmware_allow_downgrade: bool = variable(
        False, boolean, "Whether an image may replace newer firmware. Otherwise such a card is left as it is."
    )
