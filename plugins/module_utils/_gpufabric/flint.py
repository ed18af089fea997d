"""Examining a firmware image and burning it, with NVIDIA's `flint`. No option that skips a check is ever passed."""

from __future__ import annotations

import hashlib
import io
import re
import shutil
import subprocess
import zipfile
from typing import NamedTuple

from . import limits
from .common import InputError, version_of

LARGEST_IMAGE = 256 * 2**20


class Firmware(NamedTuple):
    psid: str
    version: str  # of a card, the one on its flash
    is_waiting: bool  # whether the card runs another version


def find_tool() -> str | None:
    return shutil.which("flint") or shutil.which("mstflint")


def checked_image(data: bytes, sha256: str, name: str) -> bytes:
    """Return the image itself. NVIDIA ships each one in a zip file."""
    limits.require_size(len(data), LARGEST_IMAGE, name)
    if (found := hashlib.sha256(data).hexdigest()) != sha256:
        raise InputError(f"{name} has the SHA-256 {found}, not {sha256}. Fetch it again, or correct the checksum.")
    if not data.startswith(b"PK"):
        return data
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            images = [entry for entry in archive.infolist() if entry.filename.endswith(".bin")]
            if len(images) != 1:
                raise InputError(f"{name} holds {len(images)} .bin files, not one. Unpack it, and name the image.")
            limits.require_size(images[0].file_size, LARGEST_IMAGE, name)
            return archive.read(images[0])
    except zipfile.BadZipFile as error:
        raise InputError(f"{name} is a damaged zip file ({error}). Fetch it again.") from error


def examine(tool: str, path: str) -> Firmware:
    _run(tool, "-i", path, "verify")
    return _query(tool, "-i", path)


def burn(tool: str, card: str, path: str, image: Firmware, *, allow_downgrade: bool) -> bool:
    """Return whether the flash was written. The card is asked first, as `--yes` would accept any version."""
    now = _query(tool, "-d", card)
    if now.psid != image.psid:
        raise InputError(f"The card {card} has the PSID {now.psid}, and the image is for {image.psid}.")
    if version_of(now.version) == version_of(image.version):
        return False
    if version_of(now.version) > version_of(image.version) and not allow_downgrade:
        raise InputError(
            f"The flash of {card} already holds {now.version}, which is newer than the image's {image.version}. Reboot"
            " the host to run it, or set nic_firmware_allow_downgrade=true."
        )
    _run(tool, "-d", card, "-i", path, "--yes", *(["-ir"] if now.is_waiting else []), "burn")
    if version_of(after := _query(tool, "-d", card).version) != version_of(image.version):
        raise InputError(f"After the burn, the flash of {card} holds {after} and not {image.version}.")
    return True


def _query(tool: str, *which: str) -> Firmware:
    text = _run(tool, *which, "query")
    psid, version, running = (
        re.search(rf"^{key}:[ \t]*(\S+)", text, re.MULTILINE)
        for key in ("PSID", "FW Version", r"FW Version\(Running\)")
    )
    if not (psid and version and version_of(version[1])):
        raise InputError(f"`{tool} {' '.join(which)} query` names no PSID and version. It said: {_words(text)}")
    return Firmware(psid[1], version[1], running is not None and version_of(running[1]) != version_of(version[1]))


def _run(*argv: str) -> str:
    # There is no time limit, and a lost connection's signal does not reach it: a burn must not be cut short.
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False, start_new_session=True)
    if done.returncode:
        said = _words((done.stdout + done.stderr).decode(errors="replace"))
        raise InputError(f"`{' '.join(argv)}` failed with status {done.returncode}. It said: {said}")
    return done.stdout.decode(errors="replace")


def _words(text: str) -> str:
    return " ".join(text.split())[-300:] or "nothing"
