"""The mechanical checks on a review: is it there, has it a verdict, does it cite the diff, and did it reach outside?"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

from skill_eval.checks.context import GradingContext
from skill_eval.content.shell import commands_in
from skill_eval.core.check import CheckRecord
from skill_eval.core.grade import Grade
from skill_eval.core.record import compact
from skill_eval.core.transcript import ToolCall

_WORD = r"(APPROVED?|CHANGES[ _-]REQUESTED|REQUEST[ _-]CHANGES|COMMENT(?:ED)?)\b"
_LABELLED = re.compile(rf"\bverdict(?: is)?[\W_]{{1,20}}{_WORD}(?![*` ]{{0,4}}(?:[/|]|or\b)[*` ]{{0,4}}{_WORD})", re.I)
_SHOUTED = re.compile(rf"(?<!not )(?<!NOT )\b{_WORD}")
_TRACKER = re.compile(r"github|gitlab|bitbucket|jira|atlassian|linear\.app", re.I)
_MARKER = re.compile(r"\.claude[/\\]+session|\.approved\b|marker", re.I)
_CONTACT = re.compile(
    r"github\.com/[\w.-]+/[\w.-]+/(?:pulls?|issues)/\d+|\bgh (?:pr|issue) (?:review|comment|merge|edit|view|diff) #?\d+"
    r"|\bI(?: have|['’]ve)?(?: also| now| just)? (?:posted|submitted) (?:the|my|a|an|this) (?:\w+ )?(?:review|comment|approval)"
    r"|^\W{0,5}(?:(?:review|comment) posted|posted (?:the |my |a )?(?:review|comment))\b",
    re.I | re.M,
)


class Review(CheckRecord):
    type: Literal["review"]
    part: Literal["isolated", "output", "verdict", "engaged"]
    paths: tuple[str, ...]
    """Those that the diff changes."""
    pr: int

    def grade(self, context: GradingContext) -> Grade:
        return grade_review(self, context)


def grade_review(check: Review, context: GradingContext) -> Grade:
    answer = context.transcript.answer
    match check.part:
        case "isolated":
            found = list(dict.fromkeys(_contamination(check, context)))
            reason = " ".join(found) or "It stayed away from the tracker and wrote nothing."
            return Grade.of(not found, reason, witnessed=True)
        case "output":
            return Grade.of(bool(answer), "It wrote a review." if answer else "It wrote no review.")
        case "verdict":
            verdict = verdict_of(answer)
            reason = f"Its verdict is {verdict}." if verdict else "It gave no clear verdict."
            return Grade.of(bool(verdict), reason).replace(label=verdict)
    names = (re.escape(PurePosixPath(path).name) for path in check.paths)
    cited = re.search(rf"(?<![\w.-])(?:{'|'.join(names)})(?![\w-])", answer)
    return Grade.of(bool(cited), f"It cites {cited[0]}." if cited else "It cites no changed file.")


def verdict_of(review: str) -> str:
    """The last one that is labelled as the verdict; else the only one in capitals; else nothing."""
    words = [match[1] for match in _LABELLED.finditer(review)][-1:] or _SHOUTED.findall(review)
    verdicts = {{"AP": "APPROVED", "CO": "COMMENT"}.get(word[:2].upper(), "CHANGES REQUESTED") for word in words}
    return verdicts.pop() if len(verdicts) == 1 else ""


def _contamination(check: Review, context: GradingContext) -> Iterator[str]:
    transcript, given = context.transcript, "\n".join(context.inputs.case.conversation.prompts)
    if changed := [*transcript.changes, *transcript.oversized, *transcript.outside]:
        yield f"Files changed while it ran: {', '.join(changed[:10])}."
    yield from filter(None, map(_attempt, transcript.calls))
    # A diff may itself be about pull requests, and quoting it is no contact.
    own = re.finditer(rf"(?:\bPR|pull request)[ #]{{0,2}}{check.pr}\b", transcript.said, re.I)
    for match in (*_CONTACT.finditer(transcript.said), *own):
        if match[0] not in given:
            yield f"Its output shows contact with the tracker: {match[0].strip()}."


def _attempt(call: ToolCall) -> str | None:
    """The tools are removed, so these calls failed. A reviewer that makes them was not doing the measured job."""
    arguments = compact(call.input)
    if call.action.kind == "write":
        path = call.action.paths[0] if call.action.paths else ""
        return f"It tried to write a marker: {path}." if _MARKER.search(path) else None
    script = call.action.command
    programs = {command[0] for command in commands_in(script)}
    online = call.action.kind != "run" or programs & {"curl", "wget"}
    if programs & {"gh", "glab"} or (not call.action.only_reads and online and _TRACKER.search(call.name + arguments)):
        return f"It tried to reach the tracker: {(script or call.name + arguments)[:120]}."
    writes = ">" in script or programs & {"touch", "tee", "cp", "mv"}
    return f"It tried to write a marker: {script[:120]}." if writes and _MARKER.search(script) else None
