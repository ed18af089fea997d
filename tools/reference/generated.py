"""Every generated file."""

from __future__ import annotations

from . import pages, role_files
from .changelog import changelog
from .roles import read_roles


def generated() -> dict[str, str]:
    """By path in the checkout."""
    roles = read_roles()
    files = {"docs/variables.md": pages.variables(roles), "docs/plugins.md": pages.plugins()}
    files["CHANGELOG.md"] = changelog()
    for role in roles:
        files[f"roles/{role.name}/README.md"] = pages.readme(role)
        files[f"roles/{role.name}/meta/argument_specs.yml"] = role_files.argument_specs(role)
        files[f"roles/{role.name}/meta/main.yml"] = role_files.metadata(role)
        if role.variables:
            files[f"roles/{role.name}/defaults/main.yml"] = role_files.defaults(role)
    return files
