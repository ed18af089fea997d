"""What the collection prints itself."""

from __future__ import annotations

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._gpufabric.common import listed, printable
from ..module_utils._gpufabric.findings import FindingData, finding_ids
from ._controller.secret_texts import Secrets

# Those of the task that this process runs.
secrets = Secrets()


def say(text: str) -> None:
    """Print text, with its secrets hidden.

    Standard output is left to a callback that writes JSON or XML there.
    """
    callback = constants.DEFAULT_STDOUT_CALLBACK.lower()
    if text.strip():
        Display().display(secrets.hidden_in(text), stderr=any(name in callback for name in ("json", "xml", "junit")))


def show(title: str, body: str) -> None:
    if body:
        say(f"\n== {printable(title)} ==\n{body}")


def note(host: str, text: str) -> None:
    for line in text.splitlines():
        say(printable(f"note: [{host}] {line}"))


def failures(findings: dict[str, list[FindingData]]) -> dict[str, str]:
    """Return, by host that has errors, a line to fail it with."""
    errors = {host: finding_ids(found, "error") for host, found in findings.items()}
    return {host: f"{listed(names)}; the summary has the findings." for host, names in errors.items() if names}
