"""The examples in the manual's pages."""

import re
import shlex

from .shell import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md")), *sorted(CHECKOUT.glob("roles/*/README.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith(("ansible-playbook", "ansible "))]


def commands_on(inventory, name):
    """Those of one page, with another inventory in place of its own."""
    return [[str(inventory) if word == "hosts.ini" else word for word in argv] for argv in commands(CHECKOUT / name)]
