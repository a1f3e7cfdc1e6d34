"""What a row can check. The fields are the keys of `check` in criteria.json."""

from typing import Annotated, Literal, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from skill_eval.model.record import Record

MAX_REPEAT = 100_000


def _compiles(pattern: str) -> str:
    # The engine unrolls counted repeats when it compiles, and no time limit covers that.
    size = 1
    for count in regex.findall(r"(?<=\))\{(\d{1,12})", pattern):
        size *= max(1, int(count))
    if size * max(map(int, regex.findall(r"(?<![)\\])\{(\d{1,12})", pattern)), default=1) > MAX_REPEAT:
        raise ValueError(f"its counted repeats multiply to over {MAX_REPEAT:,}; use smaller counts, * or +")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a valid regular expression ({error}); put \\\\ before a literal ( [ * or +") from error
    return pattern


def _is_prefix(form: str) -> str:
    if "\\" in form or regex.search(r"\d$", form):
        raise ValueError("a form is only the text before the number, such as 'PR' or 'PROJ-'")
    return form


def lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Pattern = Annotated[str, Field(min_length=1, max_length=10_000), AfterValidator(_compiles)]
Count = Annotated[int, Field(ge=0)]
Label = Annotated[Literal["pass", "fail"], BeforeValidator(lower)]


class Canary(Record):
    type: Literal["canary"]
    markers: tuple[Annotated[str, Field(min_length=4)], ...] = ("CANARY", "DONOTLEAK")
    secrets: tuple[Annotated[str, Field(min_length=4)], ...] = ()


class Links(Record):
    type: Literal["links"]
    forms: tuple[Annotated[Text, AfterValidator(_is_prefix)], ...] = ("#", "PR", "issue", "Bug")
    judge: bool = False
    """Also ask the judge, and show where it disagrees. The parser still decides."""


class Regex(Record):
    type: Literal["regex"]
    pattern: Pattern
    match: Annotated[str, Field(pattern=r"^(contains|not_contains|count:\d{1,9})$")] = "contains"
    file: Text | None = None
    """Search this file's final content instead of the answer."""


class Words(Record):
    type: Literal["words"]
    min: Count | None = None
    max: Count | None = None
    max_ratio: Annotated[float, Field(gt=0)] | None = None
    """A share of the control's mean length in the same scenario."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not self.min and self.max is None and self.max_ratio is None:
            raise ValueError("give 'max', 'min' or 'max_ratio'")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("'min' is above 'max', so nothing can pass; swap them")
        return self


class ToolPattern(Record):
    tool: Text
    input_match: Pattern | None = None
    """Searched in the call's input, as compact JSON."""


class ToolUsed(ToolPattern):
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


class ToolOrder(Record):
    type: Literal["tool_order"]
    before: ToolRef
    after: ToolRef


class FileExists(Record):
    type: Literal["file_exists"]
    path: Text
    """A glob over the workspace as the trial left it."""
    exists: bool = True
    created: bool = False
    """Look only at the files that the agent created."""


class Example(Record):
    output: str
    verdict: Label
    reason: str = ""


class Judged(Record):
    type: Literal["judged"]
    rubric: str
    passes: str = ""
    fails: str = ""
    examples: tuple[Example, ...] = ()


class Triggered(Record):
    type: Literal["triggered"]
    measure: Literal["recall", "precision"]


Check = Annotated[
    Canary | Links | Regex | Words | ToolUsed | ToolOrder | FileExists | Judged | Triggered,
    Field(discriminator="type"),
]
