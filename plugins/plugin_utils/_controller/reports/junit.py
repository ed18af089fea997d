"""junit.xml: a test case for each host."""

from __future__ import annotations

from xml.etree import ElementTree

from ....module_utils._gpufabric.common import VERSION, listed, printable
from ....module_utils._gpufabric.findings import finding_ids
from ....module_utils._gpufabric.output.text import findings_text, paragraphs, unchecked_text
from .report import Report

_ELEMENTS = {"failed": "failure", "unreachable": "error"}


def junit(reports: list[Report]) -> str:
    suite = ElementTree.Element("testsuite", name="gpufabric.rdma", tests=str(len(reports)))
    ElementTree.SubElement(ElementTree.SubElement(suite, "properties"), "property", name="version", value=VERSION)
    for report in reports:
        case = ElementTree.SubElement(suite, "testcase", classname="gpufabric.rdma", name=printable(report["host"]))
        details = paragraphs(findings_text(report["findings"]), unchecked_text(report["unchecked"]))
        if report["status"] != "passed":
            errors = listed(finding_ids(report["findings"], "error"))
            kind = _ELEMENTS.get(report["status"], "skipped")
            ElementTree.SubElement(case, kind, message=errors or report["status"]).text = details
        elif details:
            ElementTree.SubElement(case, "system-out").text = details
    for attribute, element in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{element}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
