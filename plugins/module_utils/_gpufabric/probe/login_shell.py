"""Asks a real login shell what a job inherits. The shell runs as an unprivileged user, with a deadline."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
from typing import NamedTuple

_SECONDS = 20
_USER = "nobody"
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_MARK = "\n--gpufabric--\n"  # profiles may print anything before it
_SCRIPT = f"printf %s '{_MARK}'; ulimit -l; /usr/bin/env -0; printf %s '{_MARK}'"


class Login(NamedTuple):
    environment: dict[str, str]
    memlock: str | None  # as `ulimit -l` prints it; None where PAM had no say


def ask_login_shell(inherited: dict[str, str], with_pam: bool) -> Login | None:
    """Return the environment and limits of a login shell.

    `inherited` is what pam_env would give the shell. Returns None if the shell gave no answer.
    """
    shell = shutil.which("bash", path=_PATH) or "/bin/sh"
    variables = {"PATH": _PATH, **inherited, "HOME": "/nonexistent", "USER": _USER, "LOGNAME": _USER, "SHELL": shell}
    argv = ["/usr/bin/env", "-i", *(f"{key}={value}" for key, value in variables.items()), shell, "-l", "-c", _SCRIPT]
    # Unlike `su -`, runuser applies the limits of PAM without opening a session in systemd or making a home directory.
    runuser = shutil.which("runuser", path=_PATH) if with_pam and os.geteuid() == 0 else None
    output = _run([runuser, "-u", _USER, "--", *argv], None) if runuser else _run(argv, _USER)
    answer = re.search(rf"{_MARK}([0-9]+|unlimited)\n(.*){_MARK}", output, re.DOTALL)
    if answer is None:
        return None
    pairs = (entry.partition("=") for entry in answer[2].split("\0"))
    return Login({key: value for key, equals, value in pairs if equals}, answer[1] if runuser else None)


def _run(argv: list[str], user: str | None) -> str:
    """Run the shell, and return its output.

    Output goes to a file, as a daemon that a profile starts would hold a pipe open.
    """
    with contextlib.suppress(OSError, KeyError), tempfile.TemporaryFile() as output:
        account = pwd.getpwnam(user) if user and os.geteuid() == 0 else None
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": _PATH},
            start_new_session=True,
            user=account.pw_uid if account else None,
            group=account.pw_gid if account else None,
            extra_groups=[] if account else None,
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return output.read().decode(errors="replace")
    return ""
