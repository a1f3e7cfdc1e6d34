"""The checks on text and tool calls that need only a count or a pattern."""

import re
from itertools import islice
from statistics import fmean

import regex

from skill_eval.grading.scene import Scene
from skill_eval.grading.sources import place_of, text_of
from skill_eval.model.checks import Regex, ToolOrder, ToolPattern, ToolUsed, Words
from skill_eval.model.grade import Grade
from skill_eval.model.record import compact
from skill_eval.model.trial import ToolCall
from skill_eval.system import javascript

REGEX_LIMIT_S = 5
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_LINK_TARGET = re.compile(r"\]\([^()\s]{0,2000}\)")


def _find(check: Regex | ToolPattern, pattern: str, text: str, most: int) -> list[str]:
    if check.dialect == "plugin":
        return javascript.matches(pattern, check.flags if isinstance(check, Regex) else "", text, most, REGEX_LIMIT_S)
    found = regex.finditer(pattern, text, timeout=REGEX_LIMIT_S, concurrent=True)
    return [match[0][:200] for match in islice(found, most)]


def grade_regex(check: Regex, scene: Scene) -> Grade:
    where, text = place_of(check), text_of(check, scene)
    if isinstance(text, Grade):
        return text
    wanted = int(check.match.partition(":")[2] or 0)
    found = _find(check, check.pattern, text, wanted + 1)
    if check.match == "contains":
        return Grade.of(bool(found), f"The pattern is {'' if found else 'not '}in {where}.", *found)
    excess = len(found) > wanted
    if wanted:
        reason = f"{'More than ' + str(wanted) if excess else len(found)} matches in {where}; {wanted} wanted."
    else:
        reason = f"The forbidden pattern is {'' if found else 'not '}in {where}."
    return Grade.of(len(found) == wanted, reason, *found[:5], witnessed=excess and not check.file)


def count_words(text: str) -> int:
    """Markup and link targets are not words. In Chinese and Japanese, each character counts as one."""
    spaced = _UNSPACED.sub(r" \g<0> ", _LINK_TARGET.sub("]", text))
    return sum(any(map(str.isalnum, word)) for word in spaced.split())


def grade_words(check: Words, scene: Scene) -> Grade:
    count = count_words(scene.transcript.answer)
    limits = [] if check.max is None else [float(check.max)]
    if check.max_ratio is not None:
        if not scene.controls:
            return Grade(status="unknown", reason="No control trial gave an answer to compare the length with.")
        limits.append(round(check.max_ratio * fmean(count_words(control.answer) for control in scene.controls), 6))
    bounds = [f"at least {check.min}"] * bool(check.min) + [f"at most {int(min(limits))}" for _ in limits[:1]]
    passed = count >= (check.min or 0) and all(count <= limit for limit in limits)
    return Grade.of(passed, f"{count} word{'s' * (count != 1)}; {' and '.join(bounds)} wanted.")


def _positions(pattern: ToolPattern, scene: Scene) -> list[int]:
    def matches(call: ToolCall) -> bool:
        same = call.name == pattern.tool or (pattern.dialect == "native" and call.name.lower() == pattern.tool.lower())
        return same and (not pattern.input_match or bool(_find(pattern, pattern.input_match, compact(call.input), 1)))

    return [index for index, call in enumerate(scene.transcript.calls) if matches(call)]


def _named(pattern: ToolPattern) -> str:
    return f"{pattern.tool} matching {pattern.input_match}" if pattern.input_match else pattern.tool


def grade_tool_used(check: ToolUsed, scene: Scene) -> Grade:
    count = len(_positions(check, scene))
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
