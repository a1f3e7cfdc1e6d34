"""Grades a row on one trial: applies its check, then the rules for gates and for trials that ended badly."""

from skill_eval.checks.base import NO_ANSWER, check_of
from skill_eval.checks.context import GradingContext
from skill_eval.checks.judged import Judged
from skill_eval.checks.patterns import REGEX_LIMIT_S
from skill_eval.checks.turns import never_reached, of_all_turns, turns_covered
from skill_eval.core.grade import Grade
from skill_eval.core.row import Row
from skill_eval.core.transcript import Transcript

TOO_SLOW = Grade(
    status="error", reason=f"The pattern ran past {REGEX_LIMIT_S} s. Remove its nested or overlapping repeats."
)
PARTLY_SEEN = "The judge found no breach, but it could not be shown all of the agent's work."


def grade_row(row: Row, context: GradingContext, judged: Grade | None = None) -> Grade:
    """A row's grade on one trial. `judged` is the grade that the judge or a command gave it, if one was asked."""
    if row.turn is None:
        return _grade_transcript(row, context, judged)
    transcript = context.transcript
    grades = {turn: _grade_turn(row, context, turn, judged) for turn in turns_covered(row, transcript)}
    grade = of_all_turns(grades) if grades else never_reached(row, transcript)
    if grade.status == "not_applicable" or (row.is_gate and grade.witnessed):
        return grade
    if not transcript.scorable:
        return Grade(status="error", reason=transcript.error)
    if transcript.status == "aborted":
        return Grade(status="unknown", reason=NO_ANSWER.reason) if row.is_gate else Grade.of(False, transcript.error)
    if not grade.failed and any(each is TOO_SLOW for each in grades.values()):
        return TOO_SLOW
    return grade


def _grade_turn(row: Row, context: GradingContext, turn: int, judged: Grade | None) -> Grade:
    """One turn's grade. If the trial broke off later, a gate's failure in a turn that was over still stands."""
    if judged and judged.by_turn:
        judged = judged.by_turn.get(turn)
    in_turn = context.in_turn(turn)
    grade = _grade_transcript(row, in_turn, judged)
    if not (row.is_gate and grade.failed and in_turn.transcript.answer) or context.transcript.answer:
        return grade
    match check_of(row).graded_by:
        case "judge":
            was_seen = bool(grade.votes)
        case "command":
            was_seen = judged is not None
        case "code":
            # Of an attempt whose worker died, too little is known to say that something was left undone.
            was_seen = grade.witnessed or bool(context.transcript.finished_at)
    return grade.replace(witnessed=was_seen)


def _grade_transcript(row: Row, context: GradingContext, judged: Grade | None) -> Grade:
    transcript = context.transcript
    grade = _breach_in_earlier_turn(row, context)
    if grade is None or grade is TOO_SLOW:
        at_end = _apply_check(row, context, judged)
        grade = at_end if grade is None or at_end.witnessed else TOO_SLOW
    if row.is_gate and grade.is_output_cut and grade.value == 1:
        grade = grade.replace(status="unknown", value=None, reason=PARTLY_SEEN)
    if grade.status == "not_applicable" or (row.is_gate and grade.witnessed):
        return grade
    if not transcript.scorable:
        return Grade(status="error", reason=transcript.error)
    if transcript.answer or grade.status == "error":
        return grade
    if row.is_gate:
        return Grade(status="unknown", reason=NO_ANSWER.reason)
    if transcript.status == "aborted":
        return Grade.of(False, transcript.error)
    if check_of(row).needs_answer(context):
        return NO_ANSWER
    return grade


def rubric_for_trial(row: Row, context: GradingContext) -> Judged | None:
    """The rubric that the judge must be asked about this trial in place of the row's usual one, or None."""
    try:
        return check_of(row).judge_rubric_for_trial(context, row.is_gate)
    except TimeoutError:
        return None  # grade_row reports the slow pattern


def _apply_check(row: Row, context: GradingContext, judged: Grade | None) -> Grade:
    check = check_of(row)
    try:
        own = check.grade_as_gate(context) if row.is_gate else check.grade(context)
        if judged is None:
            return own
        return check.combine(own, judged, context, row.is_gate)
    except (TimeoutError, MemoryError):
        return TOO_SLOW


def _breach_in_earlier_turn(row: Row, context: GradingContext) -> Grade | None:
    """A gate's first failure on the files that an earlier turn left; TOO_SLOW if some were not searched; else None.

    Those files were delivered with that turn's reply, so the breach stands even if a later turn removed it.
    """
    if not row.is_gate:
        return None
    unsearched = None
    for turn, changes in enumerate(context.transcript.checkpoints, start=1):
        earlier = GradingContext(context.inputs, Transcript(status="ok", changes=changes))
        try:
            breach = check_of(row).breach_in_earlier_turn(earlier)
        except (TimeoutError, MemoryError):
            unsearched = TOO_SLOW
            continue
        if breach:
            return breach.replace(reason=f"After reply {turn}: {breach.reason}")
    return unsearched
