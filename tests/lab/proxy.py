"""A real proxy with a password on a test host's loopback, and a stand-in mirror that answers only that proxy."""

from . import debian
from .shell import LAB

PASSWORD = "s3cret.Proxy"
ADDRESS = "127.0.0.1:3128"
URL = f"http://ops:{PASSWORD}@{ADDRESS}"
MIRROR = "http://127.0.0.1:8083"
_START = f"""
set -eu
printf 'Listen 127.0.0.1\\nPort 3128\\nBasicAuth ops {PASSWORD}\\n' > /etc/lab-proxy.conf
systemd-run tinyproxy -d -c /etc/lab-proxy.conf
systemd-run --working-directory="$1" python3 /srv/proxied_mirror.py
timeout 60 sh -c 'until [ $(ss -Hltn "sport = 3128 or sport = 8083" | wc -l) = 2 ]; do sleep 0.2; done'
"""


def start(machine, directory):
    """Serves that directory of the host at MIRROR."""
    debian.install(machine, "tinyproxy-bin")
    machine.upload(LAB / "proxied_mirror.py", "/srv/proxied_mirror.py")
    machine.shell(f"set -- {directory}\n{_START}")
