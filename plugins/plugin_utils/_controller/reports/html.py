"""The Jinja templates of the pages. Each page is one file, with its style and any script inside."""

from __future__ import annotations

import base64
import functools
import hashlib
import time
from collections.abc import Iterable, Sized
from pathlib import Path

import jinja2
from markupsafe import Markup

from ....module_utils._gpufabric.common import counted, printable
from ..ranges import host_ranges

_TEMPLATES = Path(__file__).with_name("templates")
_SIGNS = {"error": "✕", "warning": "▲", "info": "○", "ok": "✓"}


@functools.cache
def template(page: str) -> jinja2.Template:
    source, style, script = (
        (_TEMPLATES / name).read_text(encoding="utf-8") for name in (f"{page}.html.j2", f"{page}.css", "report.js")
    )
    jinja = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(counted=counted, host_ranges=host_ranges, moment=moment, rail_titles=_rail_titles)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return jinja.from_string(
        source, {"signs": _SIGNS, "style": Markup(style), "script": Markup(script), "script_hash": script_hash}
    )


def _without_control_characters(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return "" if value is None else "\n".join(map(printable, str(value).split("\n")))


def _rail_titles(rails_of_each_host: Iterable[Sized]) -> list[str]:
    return [f"Rail {number}" for number in range(max(map(len, rails_of_each_host), default=0))]


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))
