"""A shared library, whose calls are announced so that one that hangs or crashes can be named."""

from __future__ import annotations

import ctypes
from typing import Any, Callable

from .model import CallError

Announce = Callable[[str], None]


class Library:
    def __init__(self, name: str, announce: Announce) -> None:
        self.announce = announce
        announce(f"loading {name}")
        try:
            self._library = ctypes.CDLL(name, use_errno=True)
        except OSError as error:
            raise CallError(f"loading {name}", str(error), is_lack=True) from error

    def call(self, name: str, returns: Any, *arguments: object) -> Any:
        """Call a function of the library.

        An argument that is no C int must be a ctypes object.
        """
        try:
            function = self._library[name]
        except AttributeError as error:
            raise CallError(name, "the library is too old to have it", is_lack=True) from error
        function.restype = returns
        self.announce(name)
        ctypes.set_errno(0)
        return function(*arguments)
