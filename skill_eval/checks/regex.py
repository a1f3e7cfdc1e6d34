"""The `regex` check: a pattern in the answer, in files or in another part of the transcript."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field

from skill_eval.checks.base import Check
from skill_eval.checks.context import GradingContext
from skill_eval.checks.patterns import find_matches
from skill_eval.checks.sources import source_name, source_text
from skill_eval.content.globs import is_glob, matching
from skill_eval.content.speech import Passage, last_turn, passages
from skill_eval.core.check import RULE, Dialect, Pattern, Source, Text
from skill_eval.core.grade import Grade
from skill_eval.core.wording import count, listed

MAX_COMPARED_MATCHES = 10_000
"""The most matches that are compared to tell whether the agent added one."""


class Regex(Check):
    """Passes when the pattern is found, is absent, or is found an exact number of times, as `match` says."""

    type: Literal["regex"]
    pattern: Pattern
    match: Annotated[str, Field(pattern=r"^(contains|not_contains|count:\d{1,9})$")] = "contains"
    file: Text | None = None
    """Search this file's final content instead of the answer."""
    target: Source = "answer"
    flags: str = ""
    dialect: Dialect = "native"

    def wanted(self) -> dict[str, str]:
        how_often = {"contains": "is", "not_contains": "is not"}.get(self.match)
        found = how_often or f"is found exactly {count(self._wanted_count, 'time')}"
        flags = {"flags": self.flags} if self.flags else {}
        return {RULE: f"The pattern {found} in {source_name(self)}.", "pattern": self.pattern, **flags}

    def grade(self, context: GradingContext) -> Grade:
        if self.file:
            return self._grade_files(context)
        if self._reads_speech:
            return self._grade_speech(context, last_turn(context.transcript))
        return self._grade_other_source(context)

    def grade_as_gate(self, context: GradingContext) -> Grade:
        """As `grade`, except that a forbidden pattern is looked for in every turn and not only in the last."""
        if self._reads_speech and self.match == "not_contains":
            return self._grade_speech(context, passages(context.transcript))
        return self.grade(context)

    def needs_answer(self, context: GradingContext) -> bool:
        if not self.file and self.target == "last_message":
            return not context.transcript.last_message.strip()
        return self._reads_speech

    def breach_in_earlier_turn(self, context: GradingContext) -> Grade | None:
        if not self.file or self.match != "not_contains":
            return None
        grade = self.grade(context)
        # A file that is gone also fails, but without a quote: it holds nothing forbidden.
        return grade if grade.witnessed and grade.quotes else None

    @property
    def _reads_speech(self) -> bool:
        return not self.file and self.target in ("answer", "reply")

    @property
    def _wanted_count(self) -> int:
        """The N of `count:N`; 0 for the other kinds of `match`."""
        return int(self.match.partition(":")[2] or 0)

    @property
    def _deciding_count(self) -> int:
        """The number of matches after which further ones change nothing."""
        return self._wanted_count + 1

    def _find(self, text: str) -> list[str]:
        return find_matches(self.pattern, text, self._deciding_count, self.dialect, self.flags)

    def _grade_matches(self, found: list[str], where: str) -> Grade:
        is_in = "is in" if found else "is not in"
        if self.match == "contains":
            return Grade.of(bool(found), f"The pattern {is_in} {where}.", *found[:1])
        wanted = self._wanted_count
        too_many = len(found) > wanted
        if not wanted:
            reason = f"The forbidden pattern {is_in} {where}."
        elif too_many:
            reason = f"More than {wanted} matches in {where}; {wanted} wanted."
        else:
            reason = f"{len(found)} matches in {where}; {wanted} wanted."
        return Grade.of(len(found) == wanted, reason, *found[:5], witnessed=too_many and any(found))

    def _grade_speech(self, context: GradingContext, spoken: list[Passage]) -> Grade:
        """The grade on these passages. The answer is also searched alone, as a pattern may be anchored to its start."""
        answer = context.transcript.answer
        in_answer = self._find(answer) if answer else []
        if len(in_answer) == self._deciding_count or (answer and len(spoken) == 1):
            return self._grade_matches(in_answer, "the answer")
        in_all = self._find("\n\n".join(passage.text for passage in spoken))
        found = max(in_answer, in_all, key=len)
        if len(found) == 1:
            for passage in spoken:
                if found[0] in passage.text:
                    return self._grade_matches(found, passage.place)
        return self._grade_matches(found, "what the agent said")

    def _grade_other_source(self, context: GradingContext) -> Grade:
        text = source_text(self, context)
        if isinstance(text, Grade):
            return text
        found = self._find(text)
        grade = self._grade_matches(found, source_name(self))
        if self.target != "work":
            return grade
        if grade.witnessed:
            original = "\n".join(map(context.original_text, context.transcript.changes))
            grade = grade.replace(witnessed=self._has_new_match(text, original))
        return self._unknown_if_unreadable(grade, found, context.changed, context)

    def _grade_files(self, context: GradingContext) -> Grade:
        """The grade on the files that `file` names.

        A failure is witnessed when the agent added a match too many, or undid what held in the planted files.
        """
        name, paths = source_name(self), self._paths(context)
        found, paths_with_match = [], []
        for path in paths:
            if matches := self._find(context.final_text(path) or ""):
                found += matches
                paths_with_match.append(path)
        if paths:
            grade = self._grade_matches(found, listed(paths_with_match) if found else name)
        elif is_glob(name):
            grade = Grade.of(False, f"No file matches {name}.")
        else:
            grade = Grade.of(False, f"{name} does not exist.")
        if grade.witnessed:
            has_added_match = any(
                self._has_new_match(context.final_text(path) or "", context.original_text(path))
                for path in paths_with_match
            )
            grade = grade.replace(witnessed=has_added_match)
        elif grade.failed and context.transcript.changes:
            passed_at_start = self._grade_files(context.at_start).value == 1
            grade = grade.replace(witnessed=passed_at_start)
        return self._unknown_if_unreadable(grade, found, paths, context)

    def _paths(self, context: GradingContext) -> list[str]:
        name, present = source_name(self), context.present
        if name in present:
            return [name]
        if self.dialect == "native" and is_glob(name):
            return matching(name, present)
        return []

    def _has_new_match(self, text: str, original: str) -> bool:
        now = Counter(find_matches(self.pattern, text, MAX_COMPARED_MATCHES, self.dialect, self.flags))
        before = Counter(find_matches(self.pattern, original, MAX_COMPARED_MATCHES, self.dialect, self.flags))
        return any(now - before)

    def _unknown_if_unreadable(
        self, grade: Grade, found: list[str], paths: list[str], context: GradingContext
    ) -> Grade:
        """The grade, or Unknown if one of the files could not be read and the matches so far do not decide it."""
        if len(found) < self._deciding_count and (unread := context.why_unreadable(paths, self.pattern)):
            return Grade(status="unknown", reason=unread)
        return grade.replace(counts=context.picture_counts(paths))
