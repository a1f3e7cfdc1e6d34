"""Puts the judge check into words."""

from collections.abc import Iterator, Sequence

from skill_eval.analysis.judge_check import is_too_high
from skill_eval.core.judge_check import CheckedRow, CheckStatus, DoNothingScore, GradedAnswer
from skill_eval.core.results import Calibration
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import count, listed
from skill_eval.report.calibration import calibrating_command, labelling_command
from skill_eval.report.wording import percent

QUOTED_CHARS = 60
MAX_ROWS_SHOWN = 20
_VERDICTS = {"pass": "passed", "fail": "failed", "tie": "gave a tie to", "unknown": "gave Unknown to"}
_SOURCES = {
    "last_run": "the last run",
    "example": "the set's passing examples",
    "sample": "the set's passing samples",
    "fixed": "a fixed off-topic text",
}


def incomplete(errors: Sequence[str]) -> tuple[CheckStatus, str]:
    """The status and the headline of a check that lost some grades."""
    return "INCOMPLETE", f"The judge check has no result, as it lost {count(len(errors), 'grade')}. {errors[0]}"


def headline(
    rows: Sequence[CheckedRow], score: DoNothingScore, is_drafted: bool, lacks_files: bool
) -> tuple[CheckStatus, str]:
    """The status and the headline of a finished check."""
    problems = []
    if wrong := [row.name for row in rows if row.state == "wrong"]:
        problems.append(f"The judge did not give known answers their right verdict on {listed(wrong)}.")
    if untested := [row.name for row in rows if row.state == "untested"]:
        problems.append(f"The judge could not be tested on {listed(untested)}.")
    if one_sided := [row.name for row in rows if row.state == "right" and not _has_passing_example(row)]:
        problems.append(f"Without a passing example, nothing shows that it ever passes {listed(one_sided)}.")
    if is_too_high(score):
        problems.append(f"An agent that does nothing scores {_score(score)}.")
    if score.rows_not_graded or lacks_files:
        problems.append("Part of the set could not be tried as a run would have it.")
    if is_drafted:
        problems.append("The set has drafted cases that nobody has reviewed.")
    all_right = f"The judge gave every known answer its right verdict, on {count(len(rows), 'row')}."
    sentences = problems if wrong or untested else [all_right, *problems]
    return "WARN" if problems else "PASS", " ".join(sentences)


def row_lines(rows: Sequence[CheckedRow]) -> Iterator[str]:
    """A line on each row, and under it one on each mistake. The rows with the most mistakes come first."""
    ordered = sorted(rows, key=lambda row: (row.state == "right", -sum(answer.is_wrong for answer in row.answers)))
    for row in ordered[:MAX_ROWS_SHOWN]:
        yield f"  {_row_summary(row)}"
        yield from (f"    {_mistake(answer)}" for answer in row.answers if answer.is_wrong)
    if rest := ordered[MAX_ROWS_SHOWN:]:
        faulty = sum(row.state != "right" for row in rest)
        yield f"  And {count(len(rest), 'more row')}, {faulty:,} of them with a problem. The JSON output has them all."


def _row_summary(row: CheckedRow) -> str:
    if not row.answers:
        return f"{row.name}: not tried. A pairwise row needs a passing example to compare bad answers with."
    examples = [answer for answer in row.answers if answer.kind == "example"]
    bad = [answer for answer in row.answers if answer.kind != "example"]
    parts = [f"{sum(not each.is_wrong for each in examples)} of {count(len(examples), 'example')} right"]
    if not examples:
        parts = ["no example tried"]
    if row.examples_not_tried:
        parts.append(f"{row.examples_not_tried} left out")
    passed = f"passed {sum(each.verdict in ('pass', 'tie') for each in bad)} of {count(len(bad), 'bad answer')}"
    parts.append(f"{passed}, which a gate may" if row.is_gate else passed)
    if unknown := sum(each.verdict == "unknown" and each.is_wrong for each in bad):
        parts.append(f"{unknown} Unknown")
    return f"{row.name}: {', '.join(parts)}."


def _mistake(answer: GradedAnswer) -> str:
    place = answer.scenario if answer.turn is None else f"{answer.scenario}, turn {answer.turn}"
    reason = f" ({answer.reason})" if answer.reason else ""
    return f"In {place}, it {_VERDICTS[answer.verdict]} {_described(answer)}{reason}"


def do_nothing_lines(score: DoNothingScore) -> Iterator[str]:
    if score.overall_pct is None and score.overall_bounds is None:
        yield "An agent that does nothing gets no score, as no row can be graded on it."
        return
    earned = f" It earns points on {listed(list(score.awarded))}." if score.awarded else ""
    yield f"An agent that does nothing scores {_score(score)} of the checklist.{earned}"
    if unknown := [row for row in score.unknown_rows if row not in score.rows_not_graded]:
        yield f"  The range allows for Unknown on {listed(unknown)}."
    if score.rows_not_graded:
        yield f"  The range allows for any grade on {listed(score.rows_not_graded)}, which could not be graded here."


def off_topic_sources(rows: Sequence[CheckedRow]) -> Iterator[str]:
    """A sentence on where the answers to another scenario came from, if any was tried."""
    answers = (answer for row in rows for answer in row.answers if answer.kind == "off_topic")
    if sources := list(dict.fromkeys(_SOURCES[answer.source] for answer in answers)):
        yield f"The confident answer to another scenario came from {listed(sources)}."


def advice(rows: Sequence[CheckedRow], score: DoNothingScore) -> Iterator[str]:
    """What to do about each sort of problem that the check found."""
    wrong = [answer for row in rows for answer in row.answers if answer.is_wrong]
    if any(answer.kind != "example" for answer in wrong):
        yield (
            "A row that does not fail a bad answer cannot tell it from a good one. Say in the row what a good answer "
            "has to contain, or try another judge model. A row that only forbids something may belong among the gates."
        )
    if any(answer.kind == "example" for answer in wrong):
        yield (
            "An example is graded as the whole answer to the scenario that is named, without tool calls or files. "
            "If it is one, sharpen the row's pass and fail definitions. If not, write it as one."
        )
    if gates := [row.name for row in rows if row.state == "untested" and row.is_gate]:
        yield f"Only examples can test a gate. Give a passing and a failing one to {listed(gates)}."
    if one_sided := [row.name for row in rows if row.state == "right" and not _has_passing_example(row)]:
        yield f"A judge that fails everything would do as well. Give a passing example to {listed(one_sided)}, or label some outputs."
    if is_too_high(score):
        yield "Move points from the rows that doing nothing passes to rows about the work itself."


def next_step(suite: Suite, settings: Settings, calibration: Calibration) -> str:
    """That the check is no calibration, and how to get one. `calibration` is what a run would say."""
    if calibration.status == "not_needed":
        return "This does not count as calibration. These rows take no labels, so the judge stays not calibrated."
    effect = (
        "runs keep to the saved one"
        if calibration.status in ("passed", "failed")
        else 'runs still say "not calibrated"'
    )
    return (
        f"This does not count as calibration, so {effect}. "
        f"After a run, label some outputs: {labelling_command(suite, settings)}"
    )


def needs_trust(command_rows: Sequence[str], scripted: Sequence[str], suite: Suite, settings: Settings) -> str:
    skipped = []
    if command_rows:
        skipped.append(f"the command of {listed(command_rows)}")
    if scripted:
        skipped.append(f"the script that builds the workspace of {listed(scripted)}")
    command = calibrating_command(suite, settings).but(trust=True, reuse=True)
    return f"It did not run {', or '.join(skipped)}. Read the set, then run: {command}"


def needs_sandbox(command_rows: Sequence[str], why: str) -> str:
    return f"It did not run the command of {listed(command_rows)}, which needs a sandbox: {why}"


def lacks_script(scenarios: Sequence[str]) -> str:
    return f"The scaffold script of {listed(scenarios)} does not exist. Add it."


def _score(score: DoNothingScore) -> str:
    return " to ".join(map(percent, score.overall_bounds or [score.overall_pct]))


def _has_passing_example(row: CheckedRow) -> bool:
    return any(answer.expected == "pass" or answer.compared_with for answer in row.answers)


def _described(answer: GradedAnswer) -> str:
    match answer.kind:
        case "nothing":
            return "an empty answer"
        case "dont_know":
            return _quoted(answer.text)
        case "off_topic" if answer.source_scenario is None:
            return _SOURCES["fixed"]
        case "off_topic":
            return f"an answer to {answer.source_scenario}"
    return f"its {answer.expected}ing example {_quoted(answer.text)}"


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= QUOTED_CHARS else f'"{line[:QUOTED_CHARS]}..."'
