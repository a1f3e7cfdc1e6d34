"""The record of what a trial did, in terms that no one agent owns."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from skill_eval.core.record import Record, Saved

WORKSPACE = "/workspace"
"""What transcripts call the trial's folder, wherever it really was."""
RECORDED = "recorded"
"""The reason with which a trigger trial denies the call that it was waiting for."""
Status = Literal[
    "ok", "max_turns", "refused", "output_limit", "too_long", "aborted",
    "outage", "timeout", "fatal", "contaminated", "bad_prompt", "unanswered", "stopped", "not_run",
    "rejected", "too_large", "managed", "unlisted", "other_model", "obstructed",
]  # fmt: skip
AGENT_OUTCOMES: tuple[Status, ...] = ("ok", "max_turns", "refused", "output_limit", "too_long", "aborted")
"""The endings that the agent caused, and that are therefore scored. The harness or the API caused any other."""


class Usage(Saved):
    input_tokens: int = 0
    """All input tokens, cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    turns: int = 0
    duration_s: float = 0
    cost_usd: float = 0
    """An estimate from list prices."""

    def __add__(self, other: Self) -> Self:
        return self.replace(**{name: getattr(self, name) + getattr(other, name) for name in Usage.model_fields})


class Said(Record):
    text: str


class NamedCall(Record):
    """A tool call in the terms that sets use."""

    name: str
    input: dict[str, Any]


class ToolAction(Record):
    """What a tool call did, in the same terms for every agent. Checks read this, and not the tool's name or input."""

    kind: Literal["read", "search", "write", "run", "fetch", "load_skill", "delegate", "ask_user", "other"]
    paths: tuple[str, ...] = ()
    """The files and folders that the call names."""
    name_pattern: str | None = None
    """The glob of a search for files by name."""
    text_pattern: str | None = None
    """The regular expression of a search for text, with its flags inline."""
    new_text: str | None = None
    """What a write puts into its file; None when the call does not give that as text."""
    old_text: str | None = None
    """What an edit replaces; None when the whole file is written."""
    command: str = ""
    """The shell script that is run. An agent may read and search through one too."""
    in_background: bool = False
    skill: str = ""
    """The name by which a skill is loaded."""
    counts_as: tuple[NamedCall, ...] = Field(default=(), exclude_if=lambda calls: not calls)
    """For an agent whose tools have other names than those in a set, the calls that would have done the same."""
    may_count_as: tuple[str, ...] = Field(default=(), exclude_if=lambda tools: not tools)
    """The tools of which it may have done more than that shows, as a script can read any file."""

    @property
    def only_reads(self) -> bool:
        return self.kind in ("read", "search")

    @property
    def may_change_files(self) -> bool:
        return self.kind in ("write", "run")


DescribeCall = Callable[[str, Mapping[str, Any]], ToolAction]
"""From a tool's name and input to what the call did."""


class RawCall(Record):
    """A tool call in the agent's own terms, as calibration.jsonl holds it."""

    name: str
    input: dict[str, Any]
    output: str | None = None
    """None when the trial ended before the result."""
    failed: bool = False


class ToolCall(RawCall):
    action: ToolAction

    @model_validator(mode="before")
    @classmethod
    def _add_missing_action(cls, data: Any, info: ValidationInfo) -> Any:
        """The store may hold calls without an action. Its reader then gives a DescribeCall as the context."""
        if info.context and isinstance(data, dict) and "action" not in data and isinstance(data.get("input"), dict):
            return data | {"action": info.context(data.get("name"), data["input"])}
        return data


class Played(Record):
    """Something that a simulated user said."""

    turn: int
    question: str | None = None
    """What the agent had asked through a tool. None for the message that began the turn."""
    text: str


class TurnEnd(Record):
    """How far a trial had got when one of its turns ended. The fields are those of Transcript, or their lengths."""

    last_message: str = ""
    trace_lines: int = 0
    mock_calls: int = 0
    executable: tuple[str, ...] = ()
    oversized: tuple[str, ...] = ()
    own_usage: Usage = Usage()


class Transcript(Record):
    id: str = ""
    status: Status
    error: str = ""
    retry: bool = False
    """Whether another attempt may go better."""
    throttled: bool = False
    wait_s: float = 0
    """How long the API asked to be left alone before the next attempt."""
    steps: tuple[Said | ToolCall, ...] = ()
    replies: tuple[str, ...] = ()
    """The closing message for each prompt that got one."""
    turn_starts: tuple[int, ...] = ()
    """For each prompt after the first, the number of steps that came before it."""
    turn_ends: tuple[TurnEnd, ...] = ()
    """One for each turn that another followed."""
    played: tuple[Played, ...] = ()
    last_message: str = ""
    """The main agent's last block of text, even if it gave no answer."""
    trace: tuple[str, ...] = ()
    """The agent's own log, as lines of JSON."""
    mock_calls: tuple[str, ...] | None = None
    """One JSON line each; None when no mock was served."""
    structured: Any = None
    changes: dict[str, bytes | None] = {}
    """New content by path; None for a deleted file."""
    checkpoints: tuple[dict[str, bytes | None], ...] = ()
    """The changes as they stood before each further prompt."""
    git_changes: tuple[dict[str, bytes | None] | None, ...] = ()
    """What changed in .git and beside the workspace, by the end of each turn. None where it was too much to keep."""
    modes: tuple[dict[str, int], ...] = ()
    """The type and permission bits of every file, link and folder that a command touched, by the end of each turn."""
    executable: tuple[str, ...] = ()
    """The changed files that may be run."""
    oversized: tuple[str, ...] = ()
    """Changed files that were too large to keep."""
    outside: tuple[str, ...] = ()
    """Watched files of the user's that changed while it ran."""
    offered: bool | None = None
    """Whether the trial's skill was in the model's list."""
    dropped_descriptions: tuple[str, ...] | None = None
    """The installed skills that were in that list by name alone. None when that was not recorded."""
    built_in_skills: tuple[str, ...] = ()
    """The agent's own skills in that list."""
    models: tuple[str, ...] = ()
    served_by: tuple[str, ...] = ()
    """The models that the main agent's replies named. `models` has its subagents' too."""
    notes: tuple[str, ...] = ()
    """What the reader should know about where it ran."""
    lost_attempts: tuple["Transcript", ...] = ()
    """What was seen of earlier attempts whose worker died."""
    usage: Usage = Usage()
    stand_in_usage: Usage = Usage()
    """What the models that played the user or a server used. Only its cost is also part of `usage`."""
    own_usage: Usage = Usage()
    """The agent's alone, at the cost that it would have had if no other trial had filled the prompt cache."""
    finished_at: float = 0

    @property
    def played_prompts(self) -> tuple[str, ...]:
        """What a simulated user said, after the scripted prompts."""
        return tuple(each.text for each in self.played if each.question is None)

    @property
    def scorable(self) -> bool:
        return self.status in AGENT_OUTCOMES

    @property
    def answer(self) -> str:
        """The reply to the last prompt; empty when the agent gave none."""
        return self.replies[-1].strip() if self.status == "ok" and self.replies else ""

    @property
    def left_changes(self) -> bool:
        """Whether a file or the repository is no longer as it began."""
        return bool(self.changes) or (bool(self.git_changes) and self.git_changes[-1] != {})

    @property
    def calls(self) -> list[ToolCall]:
        return [step for step in self.steps if isinstance(step, ToolCall)]

    @property
    def said(self) -> str:
        return "\n".join(step.text for step in self.steps if isinstance(step, Said))

    @property
    def skills_called(self) -> list[str]:
        """The skills that the agent loaded. A call that returned an error loaded none."""
        calls = (call for call in self.calls if call.action.kind == "load_skill")
        return [call.action.skill for call in calls if not call.failed or was_only_recorded(call)]

    def fired(self, *skills: str) -> bool:
        return any(names_skill(called, skill) for called in self.skills_called for skill in skills)


class NextTurn(Record):
    """The news that a running trial has ended one turn and begins another."""

    reply: str
    end: TurnEnd
    played: tuple[Played, ...]
    """All that a simulated user has said so far."""


class TrialUpdate(Record):
    """What a running trial has done since its last update. The runner keeps it, in case the worker dies."""

    start: int
    """The number of earlier steps that stay as they were."""
    steps: tuple[Said | ToolCall, ...]
    changes: dict[str, bytes | None] | None = None
    """The changed files; None when they are as before."""
    next_turn: NextTurn | None = None

    def added_to(self, seen: Transcript) -> Transcript:
        changes = seen.changes if self.changes is None else self.changes
        if self.next_turn:
            seen = seen.replace(
                replies=(*seen.replies, self.next_turn.reply),
                turn_starts=(*seen.turn_starts, self.start + len(self.steps)),
                turn_ends=(*seen.turn_ends, self.next_turn.end),
                checkpoints=(*seen.checkpoints, changes),
                played=self.next_turn.played,
            )
        return seen.replace(steps=(*seen.steps[: self.start], *self.steps), changes=changes)


def was_only_recorded(call: ToolCall) -> bool:
    """Whether the call was denied only because a trigger trial had seen what it was waiting for."""
    return (call.output or "").rpartition(": ")[2].strip() == RECORDED


def names_skill(called: str, skill: str) -> bool:
    """Whether a call names this skill, as `name` or `plugin:name`. A longer name that contains it does not."""
    name = called.strip().removeprefix("/")
    return skill in (name, name.rpartition(":")[2])


NOT_RUN = Transcript(status="not_run", error="The run stopped before this trial began.")
