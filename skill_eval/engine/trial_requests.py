"""Works out what the judge is asked about one trial: about all of it, and about each turn that a row names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from skill_eval.checks.context import GradingContext
from skill_eval.checks.grading import rubric_for_trial
from skill_eval.checks.judged import Judged
from skill_eval.checks.turns import kept_by_turn
from skill_eval.core.grade import Grade
from skill_eval.core.row import Row
from skill_eval.core.subject import Subject
from skill_eval.core.transcript import Transcript
from skill_eval.core.turns import turn_count
from skill_eval.engine.judging import JudgeRequest, judge_requests, without_words
from skill_eval.judge.rubrics import about_one_turn, rubrics


def is_finished(transcript: Transcript) -> bool:
    return transcript.scorable and transcript.status != "aborted"


def trial_requests(
    rows: Sequence[Row], context: GradingContext, control: GradingContext | None, subject: Subject | None
) -> list[JudgeRequest]:
    """`control` is the same repeat's control trial, if the case has one."""
    transcript = context.transcript
    requests = judge_requests(context, control, _rubrics([row for row in rows if row.covers(None)], context), subject)
    # A turn that was over before the trial broke can still show a breach.
    by_turn = [row for row in rows if row.turn and (row.is_gate or is_finished(transcript))]
    for turn in range(1, turn_count(transcript) + 1):
        if covering := [row for row in by_turn if row.covers(turn)]:
            asked = _turn_requests(covering, turn, context, control, subject)
            requests += [replace(request, turn=turn) for request in asked]
    return requests


def judged_grades(requests: Iterable[JudgeRequest]) -> dict[str, Grade]:
    """The grades that came back for one trial's requests, by row."""
    grades: dict[str, Grade] = {}
    by_turn: dict[str, dict[int, Grade]] = defaultdict(dict)
    for request in requests:
        for row, grade in request.grades.items():
            if request.turn is None:
                grades[row] = grade
            else:
                by_turn[row][request.turn] = grade
    return grades | {row: kept_by_turn(found) for row, found in by_turn.items()}


def _rubrics(rows: Sequence[Row], context: GradingContext) -> dict[str, Judged]:
    checks = rubrics(rows) if is_finished(context.transcript) else {}
    for row in rows:
        if rubric := rubric_for_trial(row, context):
            checks[row.name] = about_one_turn(rubric) if row.turn else rubric
    return checks


def _turn_requests(
    rows: Sequence[Row], turn: int, context: GradingContext, control: GradingContext | None, subject: Subject | None
) -> list[JudgeRequest]:
    ours = context.in_turn(turn)
    checks = _rubrics(rows, ours)
    if control is None or not control.transcript.scorable:
        return judge_requests(ours, control, checks, subject)
    if turn <= turn_count(control.transcript):
        return judge_requests(ours, control.in_turn(turn), checks, subject)
    compared = {row: check for row, check in checks.items() if check.task == "compare"}
    others = {row: check for row, check in checks.items() if row not in compared}
    reason = f"The conversation {without_words(subject)} had ended, so there is nothing to compare."
    no_match = Grade(status="unknown", reason=reason)
    return [*judge_requests(ours, None, others, subject), JudgeRequest(ours.transcript.id, no_match, compared)]
