"""JUnit XML for CI. It has a failure exactly when the exit code is 1."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skill_eval.core.results import Results
from skill_eval.core.text import one_line
from skill_eval.report.verdict import status_words


def render_junit(runs: Sequence[Results], strict: bool, not_run: Sequence[tuple[str, str]] = ()) -> bytes:
    """`not_run` has the name and the problem of each target that could not run."""
    root = Element("testsuites", name="skill-eval")
    for results in runs:
        name = one_line(results.technical.scope.subject)
        suite = SubElement(root, "testsuite", name=name, time=str(results.technical.spending.wall_s))
        for title, outcome, text in _test_cases(results, strict):
            case = SubElement(suite, "testcase", classname=name, name=one_line(title))
            line = one_line(text)
            SubElement(case, outcome or "system-out", {"message": line} if outcome else {}).text = line
    for target, problem in not_run:
        suite = SubElement(root, "testsuite", name=one_line(target), time="0")
        case = SubElement(suite, "testcase", classname=one_line(target), name="verdict")
        SubElement(case, "error", message=one_line(problem)).text = one_line(problem)
    for element in (root, *root):
        for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            element.set(key, str(len(list(element.iter(tag)))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'.encode()


def _test_cases(results: Results, strict: bool) -> Iterator[tuple[str, str | None, str]]:
    """Each test case as its title, the tag of its outcome (None for a pass) and its text."""
    verdict, technical = results.verdict, results.technical
    failed = "failure" if results.exit_code(strict) == 1 else None
    warned = failed if strict else None
    outcome = "error" if verdict.status == "INCOMPLETE" else failed
    yield "verdict", outcome, f"{status_words(results)}: {verdict.headline}"
    for obstacle in technical.obstacles:
        text = f"{obstacle.problem} {obstacle.remedy}"
        yield f"obstacle: {obstacle.kind} {obstacle.what}", "skipped" if obstacle.blocking else None, text
    for gate in technical.hard_gates:
        outcome = {"PASS": None, "FAIL": failed if gate.safety else warned}.get(gate.status, "skipped")
        yield f"gate: {gate.criterion}", outcome, f"{gate.status}: {gate.evidence}"
    gates = {gate.criterion for gate in technical.hard_gates}
    for row in (row for row in technical.rows if row.criterion not in gates):
        if row.awarded is None:
            yield f"row: {row.criterion}", "skipped", row.note
        else:
            yield f"row: {row.criterion}", None, f"{row.awarded:g} of {row.max:g}. {row.note}"
    for finding in results.findings:
        outcome = {"FAIL": failed, "WARN": warned, "UNKNOWN": "skipped"}.get(finding.status)
        yield finding.question, outcome, " ".join([f"{finding.status}:", finding.answer, *finding.lines])
