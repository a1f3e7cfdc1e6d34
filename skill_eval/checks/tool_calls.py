"""The checks on which tools the agent called, and in which order."""

import difflib
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from skill_eval.checks.context import GradingContext
from skill_eval.checks.patterns import find_matches
from skill_eval.core.check import CheckRecord, Count, Dialect, Pattern, Text
from skill_eval.core.grade import Grade
from skill_eval.core.record import Record, compact
from skill_eval.core.transcript import ToolCall


class ToolPattern(Record):
    tool: Text
    input_match: Pattern | None = None
    """Searched in the call's input, as compact JSON."""
    dialect: Dialect = "native"


class ToolUsed(ToolPattern, CheckRecord):
    type: Literal["tool_used"]
    min: Count | None = None
    """Without it, 1, unless `max` is 0."""
    max: Count | None = None

    @property
    def least(self) -> int:
        return self.min if self.min is not None else int(self.max != 0)

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.max is not None and self.least > self.max:
            raise ValueError("'min' is above 'max', so nothing can pass; swap them")
        return self


ToolRef = Annotated[ToolPattern, BeforeValidator(lambda value: {"tool": value} if isinstance(value, str) else value)]


class ToolOrder(CheckRecord):
    type: Literal["tool_order"]
    before: ToolRef
    after: ToolRef


def why_no_such_tool(name: str, tools: Sequence[str]) -> str | None:
    """For a name that no call can have: a permission rule, a pattern, or a slip of the keyboard."""
    if not re.fullmatch(r"[\w.-]+", name):
        return f"No tool is named '{name}'. Name one tool, and put what its input holds into input_match."
    known = {tool.lower(): tool for tool in tools}
    close = difflib.get_close_matches(name.lower(), known, 1, 0.75) if name.lower() not in known else []
    is_slip = close and abs(len(close[0]) - len(name)) <= 1
    return f"No tool is named '{name}'. Did you mean '{known[close[0]]}'?" if is_slip else None


def _positions(pattern: ToolPattern, context: GradingContext) -> list[int]:
    def matches(call: ToolCall) -> bool:
        same = call.name == pattern.tool or (pattern.dialect == "native" and call.name.lower() == pattern.tool.lower())
        return same and (
            not pattern.input_match or bool(find_matches(pattern.input_match, compact(call.input), 1, pattern.dialect))
        )

    return [index for index, call in enumerate(context.transcript.calls) if matches(call)]


def _named(pattern: ToolPattern) -> str:
    return f"{pattern.tool} matching {pattern.input_match}" if pattern.input_match else pattern.tool


def grade_tool_used(check: ToolUsed, context: GradingContext) -> Grade:
    count = len(_positions(check, context))
    if not count and check.dialect == "native" and (why := why_no_such_tool(check.tool, context.tool_names)):
        return Grade(status="unknown", reason=why)
    excess = check.max is not None and count > check.max
    wanted = (
        f"at least {check.least}" if check.max is None else f"{check.least} to {check.max}" if check.max else "none"
    )
    reason = f"{count} call{'s' * (count != 1)} of {_named(check)}; {wanted} wanted."
    return Grade.of(count >= check.least and not excess, reason, witnessed=excess)


def grade_tool_order(check: ToolOrder, context: GradingContext) -> Grade:
    before, after = _positions(check.before, context), _positions(check.after, context)
    if not before or not after:
        return Grade.of(
            False, f"{_named(check.after if before else check.before)} was never called.", witnessed=bool(after)
        )
    passed = before[0] < after[0]
    order = "came before" if passed else "did not come before"
    return Grade.of(passed, f"{_named(check.before)} {order} {_named(check.after)}.", witnessed=True)
