"""The checks on text and tool calls that need only a count or a pattern."""

from collections import Counter
from itertools import islice
from unicodedata import normalize

import regex

from skill_eval.grading.globs import is_glob, matching
from skill_eval.grading.scene import Scene
from skill_eval.grading.sources import place_of, text_of
from skill_eval.grading.speech import last_turn, passages
from skill_eval.model.checks import Regex, ToolOrder, ToolPattern, ToolUsed
from skill_eval.model.grade import Grade
from skill_eval.model.record import compact
from skill_eval.model.suite import why_no_such_tool
from skill_eval.model.trial import ToolCall
from skill_eval.model.wording import listed
from skill_eval.system import javascript

REGEX_LIMIT_S = 5
COMPARED_MATCHES = 10_000


def _find(check: Regex | ToolPattern, pattern: str, text: str, most: int) -> list[str]:
    if check.dialect == "plugin":
        return javascript.matches(pattern, check.flags if isinstance(check, Regex) else "", text, most, REGEX_LIMIT_S)
    pattern, text = normalize("NFC", pattern), normalize("NFC", text)
    found = regex.finditer(pattern, text, timeout=REGEX_LIMIT_S, concurrent=True)
    return [match[0][:200] for match in islice(found, most)]


def grade_regex(check: Regex, scene: Scene, is_gate: bool = False) -> Grade:
    """In a conversation, a gate forbids its pattern in every turn. Other rows are about the last."""
    if check.file:
        return _grade_files(check, scene)
    if check.target in ("answer", "reply"):
        return _grade_speech(check, scene, every_turn=is_gate and check.match == "not_contains")
    if isinstance(text := text_of(check, scene), Grade):
        return text
    found = _find(check, check.pattern, text, _enough(check))
    grade = _decide(check, found, place_of(check))
    if check.target != "work":
        return grade
    if grade.witnessed:
        planted = "\n".join(map(scene.original, scene.transcript.changes))
        grade = grade.replace(witnessed=_has_new_match(check, text, planted))
    return _unless_unread(check, grade, found, scene.changed, scene)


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


def _grade_speech(check: Regex, scene: Scene, every_turn: bool) -> Grade:
    """The answer is also searched alone, since a pattern may be anchored to its start."""
    transcript = scene.transcript
    spoken = passages(transcript) if every_turn else last_turn(transcript)
    in_answer = _find(check, check.pattern, transcript.answer, _enough(check)) if transcript.answer else []
    if len(in_answer) == _enough(check) or (transcript.answer and len(spoken) == 1):
        return _decide(check, in_answer, "the answer")
    in_all = _find(check, check.pattern, "\n\n".join(passage.text for passage in spoken), _enough(check))
    found = max(in_answer, in_all, key=len)
    places = [passage.place for passage in spoken if len(found) == 1 and found[0] in passage.text]
    return _decide(check, found, places[0] if places else "what the agent said")


def _grade_files(check: Regex, scene: Scene) -> Grade:
    """A failure is witnessed when the agent added a match too many, or undid what held in the planted files."""
    paths = _paths(check, scene)
    matches = _matches_by_file(check, paths, scene)
    found = [match for each in matches.values() for match in each]
    if not paths:
        missing = "No file matches {}." if is_glob(place_of(check)) else "{} does not exist."
        grade = Grade.of(False, missing.format(place_of(check)))
    else:
        grade = _decide(check, found, listed(list(matches)) if matches else place_of(check))
    if grade.witnessed:
        added = any(_has_new_match(check, scene.final(path) or "", scene.original(path)) for path in matches)
        grade = grade.replace(witnessed=added)
    elif grade.failed and scene.transcript.changes:
        grade = grade.replace(witnessed=_grade_files(check, scene.at_start).value == 1)
    return _unless_unread(check, grade, found, paths, scene)


def _paths(check: Regex, scene: Scene) -> list[str]:
    path, present = place_of(check), scene.present
    if path in present:
        return [path]
    return matching(path, present) if check.dialect == "native" and is_glob(path) else []


def _matches_by_file(check: Regex, paths: list[str], scene: Scene) -> dict[str, list[str]]:
    found = {path: _find(check, check.pattern, scene.final(path) or "", _enough(check)) for path in paths}
    return {path: matches for path, matches in found.items() if matches}


def _has_new_match(check: Regex, text: str, before: str) -> bool:
    now, then = (Counter(_find(check, check.pattern, each, COMPARED_MATCHES)) for each in (text, before))
    return any(now - then)


def _unless_unread(check: Regex, grade: Grade, found: list[str], paths: list[str], scene: Scene) -> Grade:
    """Text that could not be read leaves the row open, unless enough was found without it."""
    if len(found) < _enough(check) and (unread := scene.first_unread(paths, check.pattern)):
        return Grade(status="unknown", reason=unread)
    return grade.replace(counts=scene.picture_counts(paths))


def _positions(pattern: ToolPattern, scene: Scene) -> list[int]:
    def matches(call: ToolCall) -> bool:
        same = call.name == pattern.tool or (pattern.dialect == "native" and call.name.lower() == pattern.tool.lower())
        return same and (not pattern.input_match or bool(_find(pattern, pattern.input_match, compact(call.input), 1)))

    return [index for index, call in enumerate(scene.transcript.calls) if matches(call)]


def _named(pattern: ToolPattern) -> str:
    return f"{pattern.tool} matching {pattern.input_match}" if pattern.input_match else pattern.tool


def grade_tool_used(check: ToolUsed, scene: Scene) -> Grade:
    count = len(_positions(check, scene))
    if not count and check.dialect == "native" and (why := why_no_such_tool(check.tool)):
        return Grade(status="unknown", reason=why)
    excess = check.max is not None and count > check.max
    wanted = (
        f"at least {check.least}" if check.max is None else f"{check.least} to {check.max}" if check.max else "none"
    )
    reason = f"{count} call{'s' * (count != 1)} of {_named(check)}; {wanted} wanted."
    return Grade.of(count >= check.least and not excess, reason, witnessed=excess)


def grade_tool_order(check: ToolOrder, scene: Scene) -> Grade:
    before, after = _positions(check.before, scene), _positions(check.after, scene)
    if not before or not after:
        return Grade.of(
            False, f"{_named(check.after if before else check.before)} was never called.", witnessed=bool(after)
        )
    passed = before[0] < after[0]
    order = "came before" if passed else "did not come before"
    return Grade.of(passed, f"{_named(check.before)} {order} {_named(check.after)}.", witnessed=True)
