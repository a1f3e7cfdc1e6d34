"""One unit of work for a model, and the record of what it did."""

import json
from typing import Any, Literal, Self

from skill_eval.model.files import Blob, Tree
from skill_eval.model.record import Record, Saved
from skill_eval.model.script import Answer, Approval, Mock

WORKSPACE = "/workspace"
"""What transcripts call the trial's folder, wherever it really was."""

THROTTLED = (429, 529)
"""The HTTP statuses that mean too many requests at once."""
LARGE_BYTES = 4_000_000

Status = Literal[
    "ok", "max_turns", "refused", "output_limit", "too_long", "aborted",
    "outage", "timeout", "fatal", "contaminated", "bad_prompt", "unanswered", "stopped", "not_run",
    "rejected", "too_large", "managed", "unlisted", "other_model",
]  # fmt: skip
AGENT_OUTCOMES: tuple[Status, ...] = ("ok", "max_turns", "refused", "output_limit", "too_long", "aborted")
"""The agent's own doing, and so scored. Every other status is the harness's or the API's."""


class Trial(Record):
    """Self-contained: no answer key, no arm's name, no path of the host."""

    prompts: tuple[str, ...]
    model: str
    files: Tree = {}
    context: Tree = {}
    """Rules and skills. Git does not list them, so its status is the same in every arm."""
    beside: Tree = {}
    """Outside the workspace: plugins/NAME to install, dirs/NAME to read, and history.jsonl to resume."""
    repository: Tree = {}
    recipe: str = ""
    """Stands for `repository` in the trial's key."""
    tools: tuple[str, ...] = ()
    grants: tuple[str, ...] = ()
    """Rules such as Bash(git *), which narrow their tools."""
    env: dict[str, str] = {}
    mocks: tuple[Mock, ...] = ()
    answers: tuple[Answer, ...] = ()
    approvals: tuple[Approval, ...] = ()
    memory: bool = True
    hooks: bool = False
    instructions: str = ""
    """Added to the system prompt."""
    system: Literal["claude_code", "plain", "bare"] = "claude_code"
    """`plain` sends only the instructions; `bare` also drops Claude Code's environment message."""
    style: str | None = None
    skills: tuple[str, ...] = ()
    """The skills under test, one of which the model must be offered."""
    stop_when_fired: bool = False
    slash_command: bool = False
    answer_schema: dict[str, Any] | None = None
    sandbox: bool = True
    max_turns: int = 20
    timeout_s: float = 300
    repeat: int = 0
    twin: int = 0
    """Tells apart trials of one run that are otherwise equal, so that they never share a transcript."""

    @property
    def blobs(self) -> list[Blob]:
        return [blob for tree in (self.files, self.context, self.beside, self.repository) for blob in tree.values()]

    @property
    def is_large(self) -> bool:
        return sum(blob.size for tree in (self.files, self.repository) for blob in tree.values()) > LARGE_BYTES

    @property
    def shares_files(self) -> bool:
        """Whether its files may be hard links: only the file tools can change them, and those are intercepted."""
        return "Bash" not in self.tools and not self.hooks and self.is_large

    def folders_in(self, parent: str) -> list[str]:
        """The folders beside the workspace that lie in `plugins` or in `dirs`."""
        return sorted({"/".join(path.split("/")[:2]) for path in self.beside if path.startswith(f"{parent}/")})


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
    throttled: bool = False
    wait_s: float = 0
    """How long the API asked to be left alone before the next attempt."""
    steps: tuple[Said | ToolCall, ...] = ()
    replies: tuple[str, ...] = ()
    """The closing message for each prompt that got one."""
    last_message: str = ""
    """The main agent's last block of text, even if it gave no answer."""
    trace: tuple[str, ...] = ()
    """Claude Code's stream-json lines."""
    mock_calls: tuple[str, ...] | None = None
    """One JSON line each; None when no mock was served."""
    structured: Any = None
    changes: dict[str, bytes | None] = {}
    """New content by path; None for a deleted file."""
    checkpoints: tuple[dict[str, bytes | None], ...] = ()
    """The changes as they stood before each further prompt."""
    executable: tuple[str, ...] = ()
    """The changed files that may be run."""
    oversized: tuple[str, ...] = ()
    """Changed files that were too large to keep."""
    outside: tuple[str, ...] = ()
    """Watched files of the user's that changed while it ran."""
    offered: bool | None = None
    """Whether the trial's skill was in the model's list."""
    models: tuple[str, ...] = ()
    served_by: tuple[str, ...] = ()
    """The models that the main agent's replies named. `models` has its subagents' too."""
    notes: tuple[str, ...] = ()
    """What the reader should know about where it ran."""
    lost_attempts: tuple["Transcript", ...] = ()
    """What was seen of earlier attempts whose worker died."""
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

    def fired(self, *skills: str) -> bool:
        return any(names_skill(called, skill) for called in self.skills_called for skill in skills)


class Glimpse(Record):
    """What a running trial has done since the last glimpse. It outlives a worker that dies."""

    start: int
    """The number of earlier steps that stay as they were."""
    steps: tuple[Said | ToolCall, ...]
    changes: dict[str, bytes | None] | None = None
    """None when they are as before."""

    def added_to(self, seen: Transcript) -> Transcript:
        changes = seen.changes if self.changes is None else self.changes
        return seen.replace(steps=(*seen.steps[: self.start], *self.steps), changes=changes)


def names_skill(called: str, skill: str) -> bool:
    """`name` and `plugin:name` match; a longer name that contains it does not."""
    return called.strip().removeprefix("/").rpartition(":")[2] == skill


NOT_RUN = Transcript(status="not_run", error="The run stopped before this trial began.")


class Question(Record):
    """A request to the judge."""

    system: str
    prompt: str
    answer_schema: dict[str, Any]
    image: tuple[str, str] | None = None
    """A media type, and base64."""


class Reply(Record):
    value: Any = None
    """The parsed answer, or None."""
    error: str = ""
    outage: bool = False
    throttled: bool = False
    fatal: bool = False
    rejected: bool = False
    wait_s: float = 0
    model: str = ""
    """As the reply named it."""
    usage: Usage = Usage()

    @classmethod
    def failed(cls, status: Status, error: str, retry: bool, throttled: bool, wait_s: float) -> Self:
        """What a trial's ending means for a question."""
        fatal, rejected = status == "fatal", status == "rejected"
        return cls(error=error, outage=retry, throttled=throttled, fatal=fatal, rejected=rejected, wait_s=wait_s)


def parse_answer(text: str) -> Any:
    """The JSON object in a model's reply, without any half of a surrogate pair; None if there is none."""
    try:
        value = json.JSONDecoder(strict=False).raw_decode(text, max(0, text.find("{")))[0]
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
