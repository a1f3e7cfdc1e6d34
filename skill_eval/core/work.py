"""What an agent delivered, as the judge and a person who labels it are shown it."""

from typing import Annotated

from pydantic import Field

from skill_eval.core.check import Label
from skill_eval.core.images import Images
from skill_eval.core.record import Record
from skill_eval.core.transcript import RawCall, ToolCall


class Work(Record):
    """An agent's replies, calls and changes. A run and `calibrate` both make one, so they build the same prompt."""

    replies: tuple[str, ...]
    said: tuple[str, ...] = ()
    """What it said between tool calls."""
    calls: tuple[ToolCall, ...] = ()
    files: dict[str, str] = {}
    """The diff of each changed file that is shown."""
    files_not_shown: tuple[str, ...] = ()
    """The other changed files, in words, as in 'node_modules/ (300 files)'."""
    last_message: str = ""
    images: Images = Images()
    """The pictures and pages among the changed files."""
    played_prompts: tuple[str, ...] = ()
    """What a simulated user said, after the scripted prompts."""
    turn: int | None = None
    """The one turn that is graded. The replies before it are context, and all else is that turn's."""


class LabelledOutput(Record):
    """One line of calibration.jsonl: an output whose right verdict is known."""

    scenario: str
    row: str
    output: str
    label: Label
    files: dict[str, str] = {}
    """The diff of each file that the agent changed."""
    earlier_replies: tuple[str, ...] = ()
    said: tuple[str, ...] = ()
    calls: tuple[RawCall, ...] = ()
    files_not_shown: tuple[str, ...] = ()
    images: Images = Images()
    played_prompts: tuple[str, ...] = ()
    turn: Annotated[int, Field(ge=1, le=10_000)] | None = None
    labelled_by: str = ""
