"""The parts of a trial's world that follow a script: the user, and mocked MCP servers."""

from typing import Annotated, Any

from pydantic import Field

from skill_eval.core.check import Pattern, Text
from skill_eval.core.record import Record


class Answer(Record):
    """The user's answer when the agent asks a question through a tool."""

    question: Pattern | None = None
    """Searched in the question; None answers any."""
    answer: Text


class Approval(Record):
    """What the user says when the agent wants to use a tool."""

    tool: Text
    input_match: Pattern | None = None
    allow: bool
    message: Text = "The user declined this action."


class SimulatedUser(Record):
    """The user, as a model plays them once the scripted turns are over."""

    persona: Text
    max_turns: Annotated[int, Field(ge=1, le=50)] = 5
    """The most messages that they send."""


class Recordings(Record):
    """Replies of a played mock that `claude plugin eval` saved."""

    server: str
    mock_digest: str
    """The name of the server's folder and the hash of the mock's file, which are part of each reply's key."""
    replies: dict[str, tuple[str, bool]]
    """By key, the output and whether it is an error."""


class Mock(Record):
    """An MCP tool whose reply is fixed, or made up by a model."""

    server: str
    tool: str
    body: str
    error: bool = False
    expect: dict[str, Any] = {}
    """What the input must be, by dotted path. Any other call aborts the trial."""
    description: str = ""
    input_schema: dict[str, Any] | None = None
    fixtures: dict[str, str] = {}
    of_plugin: bool = False
    """It stands in for the plugin's own server, which an arm without the plugin does not have."""
    is_played: bool = False
    """Whether a model makes up each reply. The body is then its instructions."""
    abort_when: str = ""
    """The calls at which that model ends the trial, in words."""
    recordings: Recordings | None = None

    @property
    def name(self) -> str:
        return f"mcp__{self.server}__{self.tool}"
