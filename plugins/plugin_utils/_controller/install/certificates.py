"""The CA certificates of the operator's mirrors."""

from __future__ import annotations

import re
import ssl
from pathlib import Path

from ....module_utils._gpufabric.common import InputError

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")


def read_certificates(path: str) -> str:
    """Return the file's certificates in PEM, and nothing else of it: it may also hold a private key."""
    file = Path(path).expanduser().absolute()
    try:
        blocks = _CERTIFICATE.findall(file.read_text(encoding="latin-1"))
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Correct rdma_mirror_ca_file.") from error
    lines = [
        line
        for block in blocks
        for line in ("-----BEGIN CERTIFICATE-----", *block.split(), "-----END CERTIFICATE-----")
    ]
    text = "".join(f"{line}\n" for line in lines)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError) as error:
        raise InputError(
            f"{file} holds no whole PEM certificate. Save rdma_mirror_ca_file as ASCII text that has a line"
            " `-----BEGIN CERTIFICATE-----`; `openssl x509 -inform der -in FILE` converts a binary one."
        ) from error
    return text
