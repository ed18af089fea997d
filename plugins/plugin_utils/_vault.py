"""Which of a variable's texts come from Ansible Vault."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import is_encrypted_file

try:
    from ansible._internal._datatag._tags import Origin, VaultedValue
except ImportError:  # before ansible-core 2.19
    Origin = VaultedValue = None

_EXPRESSION = re.compile(r"\{[{%].*?[}%]\}", re.DOTALL)
_NOT_VARIABLES = ("hostvars", "groups", "vars")


def vaulted_texts(value: object, variables: Mapping[str, object], seen: set[str]) -> Iterator[str]:
    """Yield those in a value that is not templated yet, and in the variables that its templates name."""
    if is_encrypted(value):
        with contextlib.suppress(AnsibleError):  # the variable's own reader reports a missing password
            yield "".join(str(value))
    elif isinstance(value, str):
        names = set(re.findall(r"[A-Za-z_]\w*", " ".join(_EXPRESSION.findall(value))))
        if not names and _is_from_vault_file(value):
            yield "".join(value)
        for name in names.intersection(variables).difference(seen, _NOT_VARIABLES):
            seen.add(name)
            yield from vaulted_texts(variables[name], variables, seen)
    elif isinstance(value, (Mapping, Sequence)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from vaulted_texts(item, variables, seen)


def is_encrypted(value: object) -> bool:
    """Return whether it was written with `!vault`."""
    if getattr(value, "__ENCRYPTED__", False) or type(value).__name__ == "EncryptedString":
        return True
    return VaultedValue is not None and bool(VaultedValue.is_tagged_on(value))


def _is_from_vault_file(value: Any) -> bool:
    if Origin is None:
        return _is_vault_file(getattr(value, "ansible_pos", [None])[0])
    origin = Origin.get_tag(value)
    return _is_vault_file(origin.path if origin else None)


@functools.cache
def _is_vault_file(path: str | None) -> bool:
    try:
        with open(path or "", "rb") as file:
            return bool(is_encrypted_file(file, count=32))
    except OSError:
        return False
