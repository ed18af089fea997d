"""A variable is declared in its role's defaults, its argument spec and the normaliser. All three must agree."""

import re

import pytest
import yaml

import reference
from _gpufabric.findings import SEVERITY
from _gpufabric.settings import DEFAULTS
from lab.shell import CHECKOUT

SPECS = reference.role_specs()


@pytest.mark.parametrize("role", SPECS)
def test_defaults_are_those_of_the_argument_spec(role):
    file = CHECKOUT / "roles" / role / "defaults/main.yml"
    defaults = yaml.safe_load(file.read_text()) if file.exists() else {}
    assert defaults == {name: option.get("default") for name, option in SPECS[role].get("options", {}).items()}


def test_each_variable_has_one_entry_with_the_normalisers_default():
    entries = [
        (name, option.get("default")) for spec in SPECS.values() for name, option in spec.get("options", {}).items()
    ]
    assert dict(entries) == DEFAULTS
    assert len(entries) == len(DEFAULTS)


@pytest.mark.parametrize("path", reference.pages())
def test_the_generated_pages_are_current(path):
    assert (CHECKOUT / path).read_text() == reference.pages()[path], "Run `make docs`."


def test_the_manual_lists_each_finding_under_its_severity():
    sections = re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", (CHECKOUT / "docs/findings.md").read_text(), re.M | re.S)
    severities = {"Errors": "error", "Warnings": "warning", "Information": "info"}
    listed = {
        name: severities[title]
        for title, body in sections
        if title in severities
        for name in re.findall(r"^\| `(\w+)`", body, re.M)
    }
    assert listed == SEVERITY


def test_every_link_leads_to_a_file():
    links = [
        page.parent / target
        for pattern in ("*.md", "docs/*.md", "roles/*/README.md")
        for page in CHECKOUT.glob(pattern)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
