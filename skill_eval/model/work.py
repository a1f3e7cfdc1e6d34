"""What an agent delivered, as the judge and a person who labels it are shown it."""

from skill_eval.model.record import Record
from skill_eval.model.trial import ToolCall


class Work(Record):
    """A run makes one from a transcript and `calibrate` from a label, so both build the same prompt."""

    replies: tuple[str, ...]
    said: tuple[str, ...] = ()
    """What it said between tool calls."""
    calls: tuple[ToolCall, ...] = ()
    files: dict[str, str] = {}
    """The diff of each changed file that is shown."""
    files_not_shown: tuple[str, ...] = ()
    """The other changed files, in words, as in 'node_modules/ (300 files)'."""
    last_message: str = ""
