"""JUnit XML: one test case a claim. Only the expected verdict passes."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from boundcheck.report import wording
from boundcheck.report.results_file import versions
from boundcheck.report.text import result_text
from boundcheck.results import Result, Run


def to_junit(run: Run) -> str:
    """A verdict against `expect` is a failure. An undecided or unfinished claim is an error, never a skip."""
    suite = Element("testsuite", name="boundcheck")
    properties = SubElement(suite, "properties")
    for name, version in versions(run).items():
        SubElement(properties, "property", name=name, value=version)
    for command in run.commands:
        SubElement(properties, "property", name="command", value=command)
    if settings := wording.run_settings(run):
        SubElement(properties, "property", name="settings", value=settings)
    for result in run.results:
        _add_result(suite, result)
    for name in run.unfinished or (("interrupted run",) if run.partial else ()):
        message = "The run was interrupted before this was finished."
        SubElement(_add_case(suite, name, 0), "error", type="unfinished", message=message)
    totals = {
        "tests": str(len(suite.findall("testcase"))),
        "failures": str(len(suite.findall("testcase/failure"))),
        "errors": str(len(suite.findall("testcase/error"))),
        "time": f"{sum(result.seconds for result in run.results):.3f}",
    }
    suite.attrib.update(totals, skipped="0")
    root = Element("testsuites", totals, name="boundcheck")
    root.append(suite)
    indent(root)
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n{wording.printable(tostring(root, encoding="unicode"))}\n'
    )


def _add_case(suite: Element, name: str, seconds: float) -> Element:
    return SubElement(suite, "testcase", classname="boundcheck", name=name, time=f"{seconds:.3f}")


def _add_result(suite: Element, result: Result) -> None:
    case = _add_case(suite, result.id, result.seconds)
    if result.as_expected:
        SubElement(case, "system-out").text = "\n".join([wording.outcome(result), *result.warnings])
        return
    message = " ".join(result_text(result, detail=False).split())
    problem = SubElement(case, "failure" if result.decided else "error", type=result.verdict, message=message)
    problem.text = result_text(result)
