"""Running a host's read-only commands, such as nvidia-smi and rpm, with a deadline."""

from __future__ import annotations

import os
import shutil
import subprocess
from subprocess import DEVNULL, PIPE

from .tree import Tree

_SECONDS = 60
_PATH = os.pathsep.join(["/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/local/nvidia/bin"])


class ToolError(Exception):
    """A command that is installed gave no answer."""


def is_installed(tree: Tree, tool: str) -> bool:
    return any(tree.exists(f"{directory}/{tool}") for directory in _PATH.split(os.pathsep))


def run(tree: Tree, tool: str, *arguments: str, check: bool = True, seconds: float | None = None) -> str | None:
    """Return a command's output, or None if the command is not installed or the tree is a copy of a host.

    Raises ToolError if the command hangs or, with `check`, fails, so that silence does not pass for an empty answer.
    """
    program = shutil.which(tool, path=_PATH)
    if not tree.is_live or not program:
        return None
    seconds = seconds or _SECONDS
    try:
        process = subprocess.Popen([program, *arguments], stdin=DEVNULL, stdout=PIPE, stderr=PIPE, env={"LC_ALL": "C"})
        output, errors = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired as error:
        process.kill()  # with no wait, because a process that is stuck in a driver does not die
        raise ToolError(f"`{tool}` gave no answer in {seconds:g} seconds") from error
    except OSError as error:
        raise ToolError(f"`{tool}` cannot be run ({error.strerror})") from error
    if check and process.returncode:
        said = " ".join((errors or output).decode(errors="replace").split())[:300]
        raise ToolError(f"`{tool}` failed with status {process.returncode} ({said or 'no message'})")
    return output.decode(errors="replace")


def try_run(tree: Tree, tool: str, *arguments: str, check: bool = True) -> str:
    """Return a command's output, or nothing if it fails, for a caller that can tell the two apart."""
    try:
        return run(tree, tool, *arguments, check=check) or ""
    except ToolError:
        return ""
