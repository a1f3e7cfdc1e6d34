"""One unit of work for a model, and the record of what it did."""

import json
from typing import Any, Literal, Self

from skill_eval.model.files import Tree
from skill_eval.model.record import Record, Saved

WORKSPACE = "/workspace"
"""What transcripts call the trial's folder, wherever it really was."""

Status = Literal[
    "ok", "max_turns", "refused", "output_limit", "too_long",
    "outage", "timeout", "fatal", "contaminated", "bad_prompt", "stopped", "not_run",
]  # fmt: skip
AGENT_OUTCOMES: tuple[Status, ...] = ("ok", "max_turns", "refused", "output_limit", "too_long")
"""The agent's own doing, and so scored. Every other status is the harness's or the API's."""


class Trial(Record):
    """Self-contained: no answer key, no arm's name, no path of the host."""

    prompts: tuple[str, ...]
    model: str
    files: Tree = {}
    context: Tree = {}
    """Rules and skills. Git does not list them, so its status is the same in every arm."""
    tools: tuple[str, ...] = ()
    instructions: str = ""
    """Added to the system prompt."""
    system: Literal["claude_code", "plain", "bare"] = "claude_code"
    """`plain` sends only the instructions; `bare` also drops Claude Code's environment message."""
    style: str | None = None
    skill: str | None = None
    """A skill that the model must be offered."""
    stop_when_fired: bool = False
    slash_command: bool = False
    answer_schema: dict[str, Any] | None = None
    sandbox: bool = True
    max_turns: int = 20
    timeout_s: float = 300
    repeat: int = 0
    twin: int = 0
    """Tells apart trials of one run that are otherwise equal, so that they never share a transcript."""


class Usage(Saved):
    input_tokens: int = 0
    """Cached ones included."""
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


class ToolCall(Record):
    name: str
    input: dict[str, Any]
    output: str | None = None
    """None when the trial ended before the result."""
    failed: bool = False


class Transcript(Record):
    id: str = ""
    status: Status
    error: str = ""
    retry: bool = False
    """Whether another attempt may go better."""
    steps: tuple[Said | ToolCall, ...] = ()
    replies: tuple[str, ...] = ()
    """The closing message for each prompt that got one."""
    structured: Any = None
    changes: dict[str, bytes | None] = {}
    """New content by path; None for a deleted file."""
    oversized: tuple[str, ...] = ()
    """Changed files that were too large to keep."""
    offered: bool | None = None
    """Whether the trial's skill was in the model's list."""
    models: tuple[str, ...] = ()
    usage: Usage = Usage()
    finished_at: float = 0

    @property
    def scorable(self) -> bool:
        return self.status in AGENT_OUTCOMES

    @property
    def answer(self) -> str:
        """The reply to the last prompt; empty when the agent gave none."""
        return self.replies[-1].strip() if self.status == "ok" and self.replies else ""

    @property
    def calls(self) -> list[ToolCall]:
        return [step for step in self.steps if isinstance(step, ToolCall)]

    @property
    def said(self) -> str:
        return "\n".join(step.text for step in self.steps if isinstance(step, Said))

    @property
    def skills_called(self) -> list[str]:
        return [str(call.input.get("skill", "")) for call in self.calls if call.name == "Skill"]

    def fired(self, skill: str) -> bool:
        return any(names_skill(called, skill) for called in self.skills_called)


def names_skill(called: str, skill: str) -> bool:
    """`name` and `plugin:name` match; a longer name that contains it does not."""
    return called.strip().removeprefix("/").rpartition(":")[2] == skill


class Question(Record):
    """A request to the judge."""

    system: str
    prompt: str
    answer_schema: dict[str, Any]


class Reply(Record):
    value: Any = None
    """The parsed answer, or None."""
    error: str = ""
    outage: bool = False
    fatal: bool = False
    usage: Usage = Usage()


def parse_answer(text: str) -> Any:
    """A model's JSON, without any half of a surrogate pair; None if it is not JSON."""
    try:
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
