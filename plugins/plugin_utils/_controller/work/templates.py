"""The roles' templates. Only plain Jinja is used, so a template has no Ansible variable, filter or lookup."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Mapping
from pathlib import Path

import jinja2

from ....module_utils._gpufabric.common import InputError
from ....module_utils._gpufabric.paths import MARKER
from ....module_utils._gpufabric.settings.variables import Settings

_ROLES = Path(__file__).resolve().parents[4] / "roles"
OURS = {path.name: path for path in sorted(_ROLES.glob("*/templates/*.j2"))}
PLACEHOLDERS = {name: f"<{name}>" for name in ("rdma_mirror_username", "rdma_mirror_password", "rdma_proxy")}
_JINJA = jinja2.Environment(
    undefined=jinja2.StrictUndefined, trim_blocks=True, finalize=lambda value: "" if value is None else value
)


def replacements(settings: Settings) -> dict[str, Path]:
    """Return the operator's templates, by name."""
    if not settings.rdma_templates_dir:
        return {}
    directory = Path(settings.rdma_templates_dir).expanduser().absolute()
    try:
        found = {path.name: path for path in sorted(directory.iterdir()) if not path.name.startswith(".")}
    except OSError as error:
        raise InputError(f"{directory} cannot be read: {error.strerror}. Correct rdma_templates_dir.") from error
    for name, path in found.items():
        if name in ("nccl.conf", "nccl.conf.j2"):
            raise InputError(f"{path} would not be used, as nccl.conf has no template. Put its keys in nccl_settings.")
        if name not in OURS and (name.endswith(".j2") or f"{name}.j2" in OURS):
            nearest = difflib.get_close_matches(name, OURS, 1, 0)[0]
            raise InputError(
                f"{path} replaces none of the collection's templates. Rename it; the nearest name is {nearest}."
            )
    return {name: path for name, path in found.items() if name in OURS}


def find(name: str, settings: Settings) -> Path:
    return replacements(settings).get(name, OURS[name])


def credentials(settings: Settings) -> dict[str, object]:
    return {name: getattr(settings, name) for name in PLACEHOLDERS}


def render(path: Path, variables: Mapping[str, object], login: Mapping[str, object]) -> str:
    source = _read(path)
    try:
        text = _compiled(source).render({"rdma_file": variables, **login})
    except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"{path} cannot be rendered: {error}. A template has only `rdma_file` and Jinja's own filters."
        ) from error
    # As with ansible.builtin.template, the text ends in at least as many newlines as the template does.
    text += "\n" * (_final_newlines(source) - _final_newlines(text))
    if MARKER not in text and MARKER in _read(OURS[path.name]):
        raise InputError(
            f"{path} lacks the comment `# {MARKER}.`, by which the collection recognises its files. Put it back."
        )
    return text


def _read(path: Path) -> str:
    try:
        source = path.read_bytes().decode()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it as UTF-8.") from error
    if source.startswith("\ufeff"):
        raise InputError(f"{path} starts with a byte-order mark, which would reach the host. Save it without one.")
    if source.startswith("#jinja2:"):
        raise InputError(f"{path} starts with `#jinja2:`, which a plan cannot follow. Remove that line.")
    return source


@functools.cache
def _compiled(source: str) -> jinja2.Template:
    return _JINJA.from_string(source)


def _final_newlines(text: str) -> int:
    return len(text) - len(text.rstrip("\n"))
