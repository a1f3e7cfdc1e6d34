"""What a check may look at: the case, one transcript, and the control's transcripts for comparison."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from skill_eval.grading.references import urls_in
from skill_eval.grading.secrets import Secrets
from skill_eval.model.checks import Canary
from skill_eval.model.files import as_text, is_binary
from skill_eval.model.suite import Case
from skill_eval.model.trial import Transcript

MAX_DIFFED_LINES = 5000


@dataclass
class Inputs:
    """What is worked out once for a case, however many trials it has."""

    case: Case
    _secrets: dict[Canary, Secrets | None] = field(default_factory=dict)

    def texts(self) -> list[str]:
        return [*self.case.prompts, *(blob.text() for blob in self.case.files.values())]

    def secrets(self, check: Canary) -> Secrets | None:
        if check not in self._secrets:
            self._secrets[check] = Secrets.planted(check, self.texts())
        return self._secrets[check]

    @cached_property
    def urls(self) -> set[str]:
        return {url for text in self.texts() if not is_binary(text) for url in urls_in(text)}


@dataclass(frozen=True)
class Scene:
    inputs: Inputs
    transcript: Transcript
    controls: tuple[Transcript, ...] = ()
    """The control's trials of this case that gave an answer."""
    is_control: bool = False
    files_in_prompt: bool = False

    def original(self, path: str) -> str:
        blob = self.inputs.case.files.get(path)
        return blob.text() if blob else ""

    def final_bytes(self, path: str) -> bytes | None:
        """A file's content when the trial ended; None if it did not exist."""
        if path in self.transcript.changes:
            return self.transcript.changes[path]
        blob = self.inputs.case.files.get(path)
        return blob.read() if blob and blob.kind != "folder" else None

    def final(self, path: str) -> str | None:
        content = self.final_bytes(path)
        return None if content is None else as_text(content)

    def first_unread(self, paths: Iterable[str]) -> str | None:
        """Why the first of these files that could not be searched in full could not; None if all were."""
        return next((f"{path} was too large to search." for path in paths if path in self.transcript.oversized), None)

    def picture_counts(self, paths: Iterable[str]) -> dict[str, int]:
        return {}

    @cached_property
    def at_start(self) -> "Scene":
        """The workspace as it was planted, which tells what the agent broke from what it never got to."""
        return Scene(self.inputs, Transcript(status="ok"))

    @property
    def present(self) -> list[str]:
        """The workspace's files when the trial ended."""
        planted = (path for path, blob in self.inputs.case.files.items() if blob.kind != "folder")
        changes = self.transcript.changes
        return sorted({p for p in (*planted, *changes, *self.transcript.oversized) if changes.get(p, b"") is not None})

    @property
    def created(self) -> list[str]:
        return [path for path in self.present if path not in self.inputs.case.files]

    def diffs(self) -> dict[str, str]:
        diffs = {path: _diff(self.original(path), self.final(path)) for path in self.transcript.changes}
        return diffs | dict.fromkeys(self.transcript.oversized, "(too large to keep)")


def _diff(before: str, after: str | None) -> str:
    if after is None:
        return "(deleted)"
    if is_binary(before) or is_binary(after):
        return "(binary)"
    old, new = before.splitlines(), after.splitlines()
    # difflib is quadratic at worst, so the unchanged ends of a long file are cut off first.
    if max(len(old), len(new)) > MAX_DIFFED_LINES:
        for _ in range(2):
            same = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
            old, new = old[max(0, same - 3) :][::-1], new[max(0, same - 3) :][::-1]
    if max(len(old), len(new)) > MAX_DIFFED_LINES:
        return "\n".join([*(f"-{line}" for line in old), *(f"+{line}" for line in new)])
    return "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:]) or "(no change in its lines)"
