"""What `make docs` generates is current, and the manual agrees with the code."""

import re

import pytest
import yaml

from lab.manual import PAGES
from lab.shell import CHECKOUT
from plugins.module_utils._gpufabric.findings import SEVERITY
from plugins.module_utils._gpufabric.settings.variables import DEFAULTS, mistyped
from plugins.plugin_utils._controller.run.chain import CHAIN
from tools.reference.generated import generated

GENERATED = generated()


@pytest.mark.parametrize("path", GENERATED)
def test_a_generated_file_is_current(path):
    assert (CHECKOUT / path).read_text() == GENERATED[path], "Run `make docs`."


def test_every_role_is_described():
    assert {f"roles/{role.name}/README.md" for role in CHECKOUT.glob("roles/*")} <= set(GENERATED)


def test_the_defaults_read_back_as_they_were_declared():
    files = CHECKOUT.glob("roles/*/defaults/main.yml")
    entries = [entry for file in files for entry in yaml.safe_load(file.read_text()).items()]
    assert dict(entries) == DEFAULTS
    assert len(entries) == len(DEFAULTS)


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


def test_every_link_to_a_section_leads_to_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page.parent / (target or page.name), anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
    ]
    assert links
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []


def test_the_manual_lists_the_roles_in_the_order_of_site():
    order = [*dict.fromkeys(planner.role for planner in CHAIN.values()), "verify"]
    assert re.findall(r"^\d+\. \[(\w+)\]", (CHECKOUT / "docs/own-plays.md").read_text(), re.M) == order
    tags = re.findall(r"^\| (`[\w`, ]+`) \|", (CHECKOUT / "docs/first-host.md").read_text(), re.M)
    assert re.findall(r"\w+", " ".join(tags)) == ["preflight", *order]


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", (CHECKOUT / "README.md").read_text()))
    assert linked == {page.name for page in CHECKOUT.glob("docs/*.md")}


def test_no_roles_result_is_taken_for_a_mistyped_variable():
    results = [f"{role.name}_result" for role in CHECKOUT.glob("roles/*")]
    assert mistyped([*results, "nvidia_container_toolkit_repo_url"]) == []
