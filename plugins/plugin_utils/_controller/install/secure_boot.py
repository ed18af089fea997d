"""Under Secure Boot the kernel loads only modules whose key someone has enrolled at the console."""

from __future__ import annotations

import posixpath
import shlex

from ....module_utils._gpufabric.facts import Facts
from ..work.items import Command

_OTHERWISE = "Or turn Secure Boot off, or add secure_boot to rdma_preflight_ignore."
_NO_KEY = (
    "Secure Boot is on and DKMS has no signing key, so the kernel would refuse the new modules. Once nothing else stops"
    f" it, site makes a key, and stops with the command that enrols it. {_OTHERWISE}"
)


def obstacles(facts: Facts) -> list[str]:
    if not facts["boot"]["secure_boot"] or facts["boot"]["dkms_key_enrolled"] or facts["os"]["contained"]:
        return []
    keys = facts["signing_keys"]
    if not (keys["generated"] or keys.get("configured")):
        return [_NO_KEY]
    certificate = keys.get("certificate")
    if not certificate:
        return [
            "Secure Boot is on, and the certificate of DKMS's signing key is missing. Restore it, or correct"
            f" mok_certificate in /etc/dkms/framework.conf. {_OTHERWISE}"
        ]
    return [
        "Secure Boot is on and DKMS's signing key is not enrolled, so the kernel would refuse the new modules. Run"
        f" `mokutil --import {shlex.quote(certificate)}`, reboot, confirm the key at the console, and run site again."
        f" {_OTHERWISE}"
    ]


def key_to_make(facts: Facts, errors: list[str]) -> Command | None:
    """Return the work that makes a key where DKMS looks for one, if its lack is the only cause to stop."""
    if set(errors) != {_NO_KEY}:
        return None
    key, certificate = "/var/lib/dkms/mok.key", "/var/lib/dkms/mok.pub"
    if facts["os"]["id"] == "ubuntu":
        key, certificate = "/var/lib/shim-signed/mok/MOK.priv", "/var/lib/shim-signed/mok/MOK.der"
    argv = [
        *["openssl", "req", "-new", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "36500"],
        *["-subj", "/CN=DKMS module signing key", "-addext", "extendedKeyUsage=codeSigning"],
        *["-keyout", key, "-outform", "DER", "-out", certificate],
    ]
    return Command("make_signing_key", "make a key for DKMS to sign with", argv, subject=posixpath.dirname(key))
