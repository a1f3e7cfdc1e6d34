"""What a check may look at: the case, one transcript, and the control's transcripts for comparison."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from skill_eval.content.diffs import unified_diff
from skill_eval.content.documents import Content
from skill_eval.content.inputs import Given, Inputs, read_and_keep
from skill_eval.core.files import is_binary
from skill_eval.core.grade import PICTURES
from skill_eval.core.transcript import ToolCall, Transcript
from skill_eval.core.turns import one_turn, steps_before, turn_count
from skill_eval.core.wording import count

MAX_DIFFED_BYTES = 32_000_000


@dataclass(frozen=True)
class GradingContext:
    """One trial as a check sees it. `transcript` has what the agent said and did, and the methods read its files."""

    inputs: Inputs
    transcript: Transcript
    controls: tuple[Transcript, ...] = ()
    """The control's trials of this case that gave an answer."""
    is_control: bool = False
    files_in_prompt: bool = False
    """Whether the planted files were pasted into the prompt, so that the agent saw all of them."""
    tool_names: tuple[str, ...] = ()
    """The names that the agent's own tools have, to tell a misspelt one."""
    turn: int | None = None
    """The number of the one turn that `transcript` holds; None when it holds the whole trial."""
    arm: str = ""
    _whole: Transcript | None = None
    _documents: dict[str, Content] = field(default_factory=dict, init=False, compare=False, repr=False)

    def in_turn(self, turn: int) -> "GradingContext":
        """One turn of this trial, beside the same turn of each control that answered in it."""
        controls = (one_turn(control, turn) for control in self.controls if turn <= turn_count(control))
        return replace(
            self,
            transcript=one_turn(self.transcript, turn),
            controls=tuple(control for control in controls if control.answer),
            turn=turn,
            _whole=self.transcript,
        )

    @property
    def whole(self) -> Transcript:
        """The transcript of the whole trial, also when one turn is graded."""
        return self._whole or self.transcript

    @property
    def given(self) -> Given:
        """The project's rules and the skill, as this trial's arm got them."""
        return self.inputs.given.get(self.arm) or Given()

    @property
    def earlier_calls(self) -> list[ToolCall]:
        """The tool calls of the turns before the one that is graded."""
        steps = self.whole.steps[: steps_before(self.whole, self.turn or 1)]
        return [step for step in steps if isinstance(step, ToolCall)]

    @property
    def played_prompts(self) -> tuple[str, ...]:
        """The messages of a simulated user, up to the turn that is graded."""
        last = self.turn or turn_count(self.whole)
        return tuple(each.text for each in self.whole.played if each.question is None and each.turn <= last)

    def original_text(self, path: str) -> str:
        """A planted file's text; empty if there is none."""
        content = self.inputs.content(path)
        return content.text if content else ""

    def final_bytes(self, path: str) -> bytes | None:
        """A file's content when the trial ended; None if it did not exist."""
        if path in self.transcript.changes:
            return self.transcript.changes[path]
        blob = self.inputs.case.environment.files.get(path)
        return blob.read() if blob and blob.kind != "folder" else None

    def content(self, path: str) -> Content | None:
        """What could be read in a file when the trial ended; None if it did not exist."""
        if path in self.transcript.oversized:
            return Content("", unread="it was too large to keep")
        if path not in self.transcript.changes:
            return self.inputs.content(path)
        data = self.transcript.changes[path]
        if data is None:
            return None
        return self._documents.get(path) or read_and_keep(path, data, self._documents)

    def final_text(self, path: str) -> str | None:
        """A file's text when the trial ended, also if it is a document or an archive; None if it did not exist."""
        content = self.content(path)
        return None if content is None else content.text

    def why_unreadable(self, paths: Iterable[str], sought: str = "") -> str | None:
        """A sentence on the first of these files whose text could not all be read; None if there is none.

        A file that is not UTF-8 counts only when the text that is `sought` goes beyond ASCII.
        """
        for path in paths:
            if path in self.transcript.oversized:
                return f"{path} was too large to search."
            content = self.content(path)
            if content and content.unread:
                return f"{path} could not be read: {content.unread}."
            if content and not sought.isascii() and content.is_garbled:
                return f"{path} could not be read: it is not UTF-8, so only its ASCII was searched."
        return None

    def picture_counts(self, paths: Iterable[str]) -> dict[str, int]:
        """How many pictures these files are or hold, as a grade's `counts`. No check searches pictures."""
        pictures = sum(content.pictures for content in map(self.content, paths) if content)
        return {PICTURES: pictures} if pictures else {}

    @property
    def changed(self) -> list[str]:
        """The paths of the files that the agent created, edited or deleted."""
        return [*self.transcript.changes, *self.transcript.oversized]

    @cached_property
    def at_start(self) -> "GradingContext":
        """The workspace as it was planted, which tells what the agent broke from what it never got to."""
        return GradingContext(self.inputs, Transcript(status="ok"))

    @property
    def present(self) -> list[str]:
        """The paths of the workspace's files when the trial ended."""
        planted = (path for path, blob in self.inputs.case.environment.files.items() if blob.kind != "folder")
        deleted = {path for path, data in self.transcript.changes.items() if data is None}
        return sorted({*planted, *self.changed} - deleted)

    @property
    def created(self) -> list[str]:
        """The paths of the files that were not planted, and were there when the trial ended."""
        return [path for path in self.present if path not in self.inputs.case.environment.files]

    def diffs(self) -> dict[str, str]:
        """A diff of each changed file, or a note in brackets where there can be none, by path."""
        diffs = {path: self._diff_of(path) for path in self.transcript.changes}
        return diffs | dict.fromkeys(self.transcript.oversized, "(too large to keep)")

    def _diff_of(self, path: str) -> str:
        if (after := self.content(path)) is None:
            return "(deleted)"
        planted = self.inputs.case.environment.files.get(path)
        if planted and planted.size > MAX_DIFFED_BYTES:
            lines = ["(it replaces a file that is too large to compare)", unified_diff("", after.text)]
        else:
            lines = [unified_diff(self.original_text(path), after.text)]
        if after.unread:
            lines.insert(0, f"(not all of it could be read: {after.unread})")
        if after.pictures and not is_binary(after.text):
            lines.append(f"(and {count(after.pictures, 'picture')}, not shown)")
        return "\n".join(lines)
