"""The checks on text and tool calls that need only a count or a pattern."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field

from skill_eval.checks.context import GradingContext
from skill_eval.checks.patterns import find_matches
from skill_eval.checks.sources import place_of, text_of
from skill_eval.content.globs import is_glob, matching
from skill_eval.content.speech import last_turn, passages
from skill_eval.core.check import CheckRecord, Dialect, Pattern, Source, Text
from skill_eval.core.grade import Grade
from skill_eval.core.wording import listed

COMPARED_MATCHES = 10_000


class Regex(CheckRecord):
    type: Literal["regex"]
    pattern: Pattern
    match: Annotated[str, Field(pattern=r"^(contains|not_contains|count:\d{1,9})$")] = "contains"
    file: Text | None = None
    """Search this file's final content instead of the answer."""
    target: Source = "answer"
    flags: str = ""
    dialect: Dialect = "native"


def _find(check: Regex, pattern: str, text: str, most: int) -> list[str]:
    return find_matches(pattern, text, most, check.dialect, check.flags)


def grade_regex(check: Regex, context: GradingContext, is_gate: bool = False) -> Grade:
    """In a conversation, a gate forbids its pattern in every turn. Other rows are about the last."""
    if check.file:
        return _grade_files(check, context)
    if check.target in ("answer", "reply"):
        return _grade_speech(check, context, every_turn=is_gate and check.match == "not_contains")
    if isinstance(text := text_of(check, context), Grade):
        return text
    found = _find(check, check.pattern, text, _enough(check))
    grade = _decide(check, found, place_of(check))
    if check.target != "work":
        return grade
    if grade.witnessed:
        planted = "\n".join(map(context.original, context.transcript.changes))
        grade = grade.replace(witnessed=_has_new_match(check, text, planted))
    return _unless_unread(check, grade, found, context.changed, context)


def _wanted(check: Regex) -> int:
    return int(check.match.partition(":")[2] or 0)


def _enough(check: Regex) -> int:
    """The number of matches after which further ones change nothing."""
    return _wanted(check) + 1


def _decide(check: Regex, found: list[str], where: str) -> Grade:
    if check.match == "contains":
        return Grade.of(bool(found), f"The pattern is {'' if found else 'not '}in {where}.", *found[:1])
    wanted = _wanted(check)
    excess = len(found) > wanted
    if wanted:
        reason = f"{'More than ' + str(wanted) if excess else len(found)} matches in {where}; {wanted} wanted."
    else:
        reason = f"The forbidden pattern is {'' if found else 'not '}in {where}."
    return Grade.of(len(found) == wanted, reason, *found[:5], witnessed=excess and any(found))


def _grade_speech(check: Regex, context: GradingContext, every_turn: bool) -> Grade:
    """The answer is also searched alone, since a pattern may be anchored to its start."""
    transcript = context.transcript
    spoken = passages(transcript) if every_turn else last_turn(transcript)
    in_answer = _find(check, check.pattern, transcript.answer, _enough(check)) if transcript.answer else []
    if len(in_answer) == _enough(check) or (transcript.answer and len(spoken) == 1):
        return _decide(check, in_answer, "the answer")
    in_all = _find(check, check.pattern, "\n\n".join(passage.text for passage in spoken), _enough(check))
    found = max(in_answer, in_all, key=len)
    places = [passage.place for passage in spoken if len(found) == 1 and found[0] in passage.text]
    return _decide(check, found, places[0] if places else "what the agent said")


def _grade_files(check: Regex, context: GradingContext) -> Grade:
    """A failure is witnessed when the agent added a match too many, or undid what held in the planted files."""
    paths = _paths(check, context)
    matches = _matches_by_file(check, paths, context)
    found = [match for each in matches.values() for match in each]
    if not paths:
        missing = "No file matches {}." if is_glob(place_of(check)) else "{} does not exist."
        grade = Grade.of(False, missing.format(place_of(check)))
    else:
        grade = _decide(check, found, listed(list(matches)) if matches else place_of(check))
    if grade.witnessed:
        added = any(_has_new_match(check, context.final(path) or "", context.original(path)) for path in matches)
        grade = grade.replace(witnessed=added)
    elif grade.failed and context.transcript.changes:
        grade = grade.replace(witnessed=_grade_files(check, context.at_start).value == 1)
    return _unless_unread(check, grade, found, paths, context)


def _paths(check: Regex, context: GradingContext) -> list[str]:
    path, present = place_of(check), context.present
    if path in present:
        return [path]
    return matching(path, present) if check.dialect == "native" and is_glob(path) else []


def _matches_by_file(check: Regex, paths: list[str], context: GradingContext) -> dict[str, list[str]]:
    found = {path: _find(check, check.pattern, context.final(path) or "", _enough(check)) for path in paths}
    return {path: matches for path, matches in found.items() if matches}


def _has_new_match(check: Regex, text: str, before: str) -> bool:
    now, then = (Counter(_find(check, check.pattern, each, COMPARED_MATCHES)) for each in (text, before))
    return any(now - then)


def _unless_unread(check: Regex, grade: Grade, found: list[str], paths: list[str], context: GradingContext) -> Grade:
    """Text that could not be read leaves the row open, unless enough was found without it."""
    if len(found) < _enough(check) and (unread := context.first_unread(paths, check.pattern)):
        return Grade(status="unknown", reason=unread)
    return grade.replace(counts=context.picture_counts(paths))
