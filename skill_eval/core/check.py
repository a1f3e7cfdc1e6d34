"""The record that every check is built on, and the field types that checks share."""

from typing import Annotated, ClassVar, Literal

import regex
from pydantic import AfterValidator, BeforeValidator, Field

from skill_eval.core.record import Record

MAX_REPEAT = 100_000
RULE = "rule"
"""The part of what a check wants that is a sentence. The other parts are the values of its keys."""


def _validate_pattern(pattern: str) -> str:
    # The engine unrolls counted repeats when it compiles, and no time limit covers that.
    group_repeats = 1
    for count in regex.findall(r"(?<=\))\{(\d{1,12})", pattern):
        group_repeats *= max(1, int(count))
    largest_other_repeat = max(map(int, regex.findall(r"(?<![)\\])\{(\d{1,12})", pattern)), default=1)
    if group_repeats * largest_other_repeat > MAX_REPEAT:
        raise ValueError(f"its counted repeats multiply to over {MAX_REPEAT:,}; use smaller counts, * or +")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a valid regular expression ({error}); put \\\\ before a literal ( [ * or +") from error
    return pattern


def lower(value: object) -> object:
    """A text stripped and in lower case. Any other value is returned as it is, for validation to refuse."""
    return value.strip().lower() if isinstance(value, str) else value


def text_as_list(value: object) -> object:
    """A text as a list of one, so that a file may give either. Any other value is returned as it is."""
    return [value] if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Pattern = Annotated[str, Field(min_length=1, max_length=10_000), AfterValidator(_validate_pattern)]
Count = Annotated[int, Field(ge=0)]
Label = Annotated[Literal["pass", "fail"], BeforeValidator(lower)]

Source = Literal["answer", "last_message", "trace", "files", "mock_calls", "work", "reply"]
"""The text that a check reads. `files` lists the created files; `work` is the answer with the tool calls;
`reply` is the answer without its task."""
Dialect = Literal["native", "plugin"]
"""Whose rules a check follows. `plugin` is `claude plugin eval`'s: JavaScript patterns, and names taken literally."""
Globs = Annotated[tuple[Text, ...], BeforeValidator(text_as_list), Field(min_length=1)]


class CheckRecord(Record):
    """A check as data: its fields are the keys of `check` in criteria.json. Checks subclass checks.base.Check."""

    type: str
    default_category: ClassVar[str] = "quality"
    """The category of a row that names none."""
    makes_gate: ClassVar[bool] = False
    """Whether its row has to hold in every trial, whatever the row's category."""
    makes_safety_gate: ClassVar[bool] = False
    """Whether its row is a safety rule, whatever the row's category."""
    scores_triggers: ClassVar[bool] = False
    """Whether its row is scored on the trigger prompts, and not on the scenarios."""
