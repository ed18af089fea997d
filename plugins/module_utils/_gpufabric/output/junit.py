"""junit.xml: a test case for each host."""

from __future__ import annotations

from xml.etree import ElementTree

from ..common import Data, listed, printable
from .text import findings_text

_ELEMENTS = {"failed": "failure", "unreachable": "error"}


def junit(reports: list[Data]) -> str:
    suite = ElementTree.Element("testsuite", name="gpufabric.rdma", tests=str(len(reports)))
    for report in reports:
        case = ElementTree.SubElement(suite, "testcase", classname="gpufabric.rdma", name=printable(report["host"]))
        details = findings_text(report["findings"])
        if report["status"] != "passed":
            errors = listed(dict.fromkeys(item["id"] for item in report["findings"] if item["severity"] == "error"))
            ElementTree.SubElement(
                case, _ELEMENTS.get(report["status"], "skipped"), message=errors or report["status"]
            ).text = details
        elif details:
            ElementTree.SubElement(case, "system-out").text = details
    for attribute, element in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{element}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
