"""What the agents were given and did, with secrets masked. It stays in the store and is never committed."""

from skill_eval.core.case import CaseKind
from skill_eval.core.grade import Grade
from skill_eval.core.record import Saved
from skill_eval.core.transcript import Played, Usage

MASK = "[secret masked]"


class Step(Saved):
    tool: str | None
    """The tool that was called; None for something that the agent said on the way."""
    text: str
    output: str = ""
    failed: bool = False


class Thumbnail(Saved):
    shows: str
    webp: bytes


class Preview(Saved):
    """What a picture or a document looks like."""

    thumbnails: list[Thumbnail] = []
    note: str = ""
    """A sentence on what has no thumbnail, and why."""


class TrialEvidence(Saved):
    arm: str
    repeat: int
    status: str
    error: str
    replies: list[str]
    steps: list[Step]
    diffs: dict[str, str]
    grades: dict[str, Grade]
    usage: Usage
    reused: bool
    more_files: int = 0
    """The number of changed files that are not in `diffs`."""
    transcript_id: str = ""
    previews: dict[str, Preview] = {}
    """By the paths in `diffs`."""
    played: list[Played] = []

    @property
    def conversation(self) -> list[str | Played]:
        """The replies, each after what a simulated user said in its turn."""
        lines: list[tuple[int, str | Played]] = [(each.turn, each) for each in self.played]
        lines += enumerate(self.replies, start=1)
        return [line for _, line in sorted(lines, key=lambda item: item[0])]


class CaseEvidence(Saved):
    name: str
    kind: CaseKind
    prompts: list[str]
    inputs: dict[str, str]
    trials: list[TrialEvidence]
    previews: dict[str, Preview] = {}
    """By the paths in `inputs`."""


class Evidence(Saved):
    cases: list[CaseEvidence]
    edits: dict[str, dict[str, str]] = {}
    """By arm and path: the diff from that arm's version of the subject to the one under test."""
