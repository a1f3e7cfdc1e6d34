"""The checks on which tools the agent called, and in which order."""

import difflib
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from skill_eval.checks.base import Check
from skill_eval.checks.context import GradingContext
from skill_eval.checks.patterns import find_matches
from skill_eval.core.check import RULE, Count, Dialect, Pattern, Text
from skill_eval.core.grade import Grade
from skill_eval.core.record import Record, compact
from skill_eval.core.transcript import NamedCall, ToolCall
from skill_eval.core.wording import count


class ToolPattern(Record):
    """Selects tool calls by the tool's name, as the user wrote it, and optionally by their input."""

    tool: Text
    input_match: Pattern | None = None
    """A pattern that is searched for in the call's input, written as compact JSON."""
    dialect: Dialect = "native"

    @property
    def in_words(self) -> str:
        """The selection as a grade's reason words it."""
        return f"{self.tool} matching {self.input_match}" if self.input_match else self.tool

    def positions(self, context: GradingContext) -> list[tuple[int, int]]:
        """For each selected call, its index among the trial's calls, and among the calls that it counts as."""
        found = []
        for index, call in enumerate(context.transcript.calls):
            parts = [(index, part) for part, each in enumerate(call.action.counts_as) if self._matches(each)]
            found += parts or ([(index, 0)] if self._matches(call) else [])
        return found

    def unless_unseen(self, grade: Grade, context: GradingContext) -> Grade:
        """The grade, or Unknown if a call may have been one of those selected without showing it."""
        for call in context.transcript.calls:
            if self.tool.lower() in map(str.lower, call.action.may_count_as):
                reason = f"This command may have done what {self.tool} does, without naming the file: {call.action.command[:200]}"
                return Grade(status="unknown", reason=reason)
        return grade

    def _matches(self, call: ToolCall | NamedCall) -> bool:
        ignores_case = self.dialect == "native"
        is_same_tool = call.name == self.tool or (ignores_case and call.name.lower() == self.tool.lower())
        if not is_same_tool:
            return False
        if not self.input_match:
            return True
        return bool(find_matches(self.input_match, compact(call.input), 1, self.dialect))


class ToolUsed(ToolPattern, Check):
    """Passes when the number of matching tool calls is within the limits."""

    type: Literal["tool_used"]
    min: Count | None = None
    max: Count | None = None

    @property
    def min_calls(self) -> int:
        """The fewest calls that pass: `min` if it is given, else 1, unless `max` is 0."""
        if self.min is not None:
            return self.min
        return 0 if self.max == 0 else 1

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.max is not None and self.min_calls > self.max:
            raise ValueError("'min' is above 'max', so nothing can pass; swap them")
        return self

    def wanted(self) -> dict[str, str]:
        limits = [f"at least {count(self.min_calls, 'time')}"] if self.min_calls else []
        if self.max is not None:
            limits.append(f"at most {count(self.max, 'time')}")
        called = "never called" if self.max == 0 else f"called {' and '.join(limits) or 'any number of times'}"
        pattern = {"input pattern": self.input_match} if self.input_match else {}
        return {RULE: f"{self.tool} is {called}.", **pattern}

    def grade(self, context: GradingContext) -> Grade:
        count = len(self.positions(context))
        if not count and self.dialect == "native" and (why := why_no_such_tool(self.tool, context.tool_names)):
            return Grade(status="unknown", reason=why)
        if self.max is None:
            wanted = f"at least {self.min_calls}"
        elif self.max == 0:
            wanted = "none"
        else:
            wanted = f"{self.min_calls} to {self.max}"
        too_many = self.max is not None and count > self.max
        noun = "call" if count == 1 else "calls"
        reason = f"{count} {noun} of {self.in_words}; {wanted} wanted."
        grade = Grade.of(count >= self.min_calls and not too_many, reason, witnessed=too_many)
        is_settled = too_many or (self.max is None and count >= self.min_calls)
        return grade if is_settled else self.unless_unseen(grade, context)


def _name_as_pattern(value: object) -> object:
    return {"tool": value} if isinstance(value, str) else value


NameOrPattern = Annotated[ToolPattern, BeforeValidator(_name_as_pattern)]


class ToolOrder(Check):
    """Passes when both tools were called, and the first call of `before` came before the first of `after`."""

    type: Literal["tool_order"]
    before: NameOrPattern
    after: NameOrPattern

    def grade(self, context: GradingContext) -> Grade:
        grade = self._grade_as_seen(context)
        # An unseen call of `before` could only mend the order. One of `after` could spoil it, or be the one that is missing.
        return self.after.unless_unseen(self.before.unless_unseen(grade, context) if grade.failed else grade, context)

    def _grade_as_seen(self, context: GradingContext) -> Grade:
        before, after = self.before.positions(context), self.after.positions(context)
        if not before:
            return Grade.of(False, f"{self.before.in_words} was never called.", witnessed=bool(after))
        if not after:
            return Grade.of(False, f"{self.after.in_words} was never called.")
        if before[0] < after[0]:
            return Grade.of(True, f"{self.before.in_words} came before {self.after.in_words}.")
        return Grade.of(False, f"{self.before.in_words} did not come before {self.after.in_words}.", witnessed=True)


def why_no_such_tool(name: str, tools: Sequence[str]) -> str | None:
    """A message if no call can have this name, as it is a permission rule, a pattern or a typo; otherwise None."""
    if not re.fullmatch(r"[\w.-]+", name):
        return f"No tool is named '{name}'. Name one tool, and put what its input holds into input_match."
    known = {tool.lower(): tool for tool in tools}
    if name.lower() in known:
        return None
    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.75)
    if close and abs(len(close[0]) - len(name)) <= 1:
        return f"No tool is named '{name}'. Did you mean '{known[close[0]]}'?"
    return None
