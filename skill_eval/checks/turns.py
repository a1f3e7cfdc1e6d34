"""The rules for a row that has a `turn`: which turns it covers, and how their grades make one."""

from collections.abc import Mapping

from skill_eval.core.grade import Grade
from skill_eval.core.row import Row
from skill_eval.core.transcript import Transcript
from skill_eval.core.turns import turn_count
from skill_eval.core.wording import count


def turns_covered(row: Row, transcript: Transcript) -> list[int]:
    """The turns of this trial that the row is about. There are none if it is about the whole."""
    return [turn for turn in range(1, turn_count(transcript) + 1) if row.covers(turn)]


def never_reached(row: Row, transcript: Transcript) -> Grade:
    """The grade of a turn that did not happen. It counts against the agent only if the agent broke off."""
    reason = f"The conversation ended after {count(turn_count(transcript), 'turn')}, so it had no turn {row.turn}."
    if transcript.status == "ok":
        return Grade(status="unknown", reason=reason)
    reason = f"{reason} {transcript.error}"
    return Grade(status="unknown", reason=reason) if row.is_gate else Grade.of(False, reason)


def of_all_turns(grades: Mapping[int, Grade]) -> Grade:
    """One grade for these turns: a failure in any of them, or else a missing grade, or else a pass."""
    turn, deciding = min(grades.items(), key=lambda item: _precedence(item[1]))
    passes = sum(grade.value == 1 for grade in grades.values())
    reason = f"Turn {turn}: {deciding.reason}"
    if deciding.value == 1 and passes > 1:
        reason = f"It passed in {passes} turns. {reason}"
    return deciding.replace(reason=reason, not_shown=_not_shown(grades))


def kept_by_turn(grades: Mapping[int, Grade]) -> Grade:
    """The judge's or a command's grades of these turns as one, from which `grade_row` takes each turn's."""
    deciding = min(grades.values(), key=_precedence)
    return deciding.replace(by_turn=dict(grades), not_shown=_not_shown(grades))


def _precedence(grade: Grade) -> int:
    reasons = [grade.witnessed, grade.failed, grade.status == "error", grade.is_missing, grade.status == "scored", True]
    return reasons.index(True)


def _not_shown(grades: Mapping[int, Grade]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(what for grade in grades.values() for what in grade.not_shown))
