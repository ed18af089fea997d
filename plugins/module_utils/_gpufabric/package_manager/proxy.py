"""The proxy through which the host's package manager would fetch an address."""

from __future__ import annotations

import configparser
import shlex
import subprocess
from urllib.parse import quote, urlsplit

from .scratch import SourceError

_DNF_CONF = "/etc/dnf/dnf.conf"


def own_proxy(manager: str, url: str) -> str | None:
    """Return the package manager's own proxy: empty if it is told to use none, and None if the environment decides."""
    try:
        return _apt_proxy(url) if manager == "apt" else _dnf_proxy()
    except (OSError, subprocess.CalledProcessError, configparser.Error) as error:
        # The error's own text can quote a line that holds a password.
        raise SourceError(f"The configuration of {manager} cannot be read ({type(error).__name__})") from error


def _apt_proxy(url: str) -> str | None:
    address = urlsplit(url)
    keys = [
        f"Acquire::{scheme}::Proxy{server}"
        for server in (f"::{address.hostname}", "")
        for scheme in (address.scheme, "http")
    ]
    questions = [word for key in keys for word in ("proxy", key)]
    listing = subprocess.run(["apt-config", "shell", *questions], capture_output=True, text=True, check=True).stdout
    for line in shlex.split(listing):
        proxy = line.removeprefix("proxy=")
        if proxy:
            return "" if proxy in ("DIRECT", "false") else proxy
    return None


def _dnf_proxy() -> str | None:
    conf = configparser.ConfigParser(interpolation=None, strict=False)
    conf.read(_DNF_CONF)
    proxy = conf.get("main", "proxy", fallback=None)
    if proxy in ("", "_none_"):
        return ""
    user = conf.get("main", "proxy_username", fallback="")
    if proxy and user:
        password = conf.get("main", "proxy_password", fallback="")
        return proxy.replace("://", f"://{quote(user, safe='')}:{quote(password, safe='')}@", 1)
    return proxy
