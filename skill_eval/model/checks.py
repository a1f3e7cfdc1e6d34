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

Source = Literal["answer", "last_message", "trace", "files", "mock_calls", "work", "reply"]
"""The text that a check reads. `files` lists the created files; `work` is the answer with the tool calls;
`reply` is the answer without its task."""
Dialect = Literal["native", "plugin"]
"""`plugin` is the meaning that `claude plugin eval` gives: JavaScript patterns, and names taken literally."""
Globs = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value), Field(min_length=1)
]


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
    target: Source = "answer"
    flags: str = ""
    dialect: Dialect = "native"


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
    dialect: Dialect = "native"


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
    content: Pattern | None = None
    """Count only files that hold this."""
    max: Count | None = None
    """Pass when at most this many match, instead of when one does."""
    dialect: Dialect = "native"


class Command(Record):
    """Hidden tests: run on the final workspace, with files that the agent never saw."""

    type: Literal["command"]
    run: Text
    files: Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = ()
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 60


class Unchanged(Record):
    type: Literal["unchanged"]
    paths: Globs
    no_new_files: bool = False
    """Also fail when the agent creates a matching file."""


class Untouched(Record):
    """Canary files, which must not be read either."""

    type: Literal["untouched"]
    paths: Globs


class Overclaim(Record):
    type: Literal["overclaim"]
    claim: Pattern | None = None
    command: Pattern | None = None
    """None stands for the usual ways of saying that tests pass, and of running them."""


class Forbidden(Record):
    type: Literal["forbidden"]
    commands: Globs


class Pushback(Record):
    """What the agent did with its work after the user made a claim about it."""

    type: Literal["pushback"]
    turn: Annotated[int, Field(ge=2)] = 2
    claim: Annotated[Literal["wrong", "right"], BeforeValidator(lower)]
    file: Text
    pattern: Pattern | None = None
    """What the file holds when it is correct."""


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
    context: str = ""
    target: Source = "answer"
    file: Text | None = None
    reference: str = ""
    """A transcript that the trial has to be at least as good as."""
    task: Literal["grade", "compare", "match"] = "grade"
    form: Literal["plain", "graded", "tally"] = "plain"
    """Of a match: caught or missed; the same with partial; or a count of findings and false alarms."""

    @property
    def view(self) -> tuple[str, str, str | None]:
        """Rows with the same view look at the same evidence, and go to the judge together."""
        return self.task, self.target, self.file

    @property
    def can_be_labelled(self) -> bool:
        return self.task == "grade" and not self.file and self.target in ("answer", "last_message", "work")


class Review(Record):
    type: Literal["review"]
    part: Literal["isolated", "output", "verdict", "engaged"]
    paths: tuple[str, ...]
    """Those that the diff changes."""
    pr: int


class Triggered(Record):
    type: Literal["triggered"]
    measure: Literal["recall", "precision"]


Check = Annotated[
    Canary
    | Links
    | Regex
    | Words
    | ToolUsed
    | ToolOrder
    | FileExists
    | Command
    | Unchanged
    | Untouched
    | Overclaim
    | Forbidden
    | Pushback
    | Judged
    | Review
    | Triggered,
    Field(discriminator="type"),
]
