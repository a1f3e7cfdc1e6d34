"""One unit of work for an agent."""

from typing import Any, Literal, Self

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.files import Blob, Tree
from skill_eval.core.places import split_places
from skill_eval.core.record import Record
from skill_eval.core.script import Answer, Approval, Mock, SimulatedUser
from skill_eval.core.servers import Server
from skill_eval.core.toolbox import Toolbox

LARGE_BYTES = 4_000_000


class Trial(Record):
    """One case, arm and repeat, as data that any worker can run. It holds no answer, arm's name or path of the host."""

    prompts: tuple[str, ...]
    pictures: tuple[tuple[str, str], ...] = ()
    """What is shown with the first prompt: each a media type, and base64."""
    agent: str = DEFAULT_AGENT
    """The name of the agent whose program runs it."""
    model: str
    effort: str | None = None
    """How hard the model thinks; None leaves it to the agent."""
    stand_in_model: str = ""
    """The model that plays the user or a server; empty when none is played."""
    files: Tree = {}
    context: Tree = {}
    """Rules and skills. Git does not list them, so its status is the same in every arm."""
    shared_paths: tuple[str, ...] = ()
    """The project's files in `context` that came with the skill. A change to one cannot be graded fairly."""
    outside_files: Tree = {}
    """Outside the workspace: plugins/NAME to install, dirs/NAME to read, and history.jsonl to resume."""
    repository: Tree = {}
    repository_key: str = ""
    """Used in the trial's key in place of `repository`, whose content differs on every build."""
    tools: tuple[str, ...] = ()
    """By the names that sets give them."""
    grants: tuple[str, ...] = ()
    """Permission rules that narrow a tool, such as to one program."""
    runs_commands: bool = False
    """Whether one of the tools is a shell."""
    variables: dict[str, str] = {}
    toolbox: Toolbox = Toolbox()
    hosts: tuple[str, ...] = ()
    """The hosts that commands may reach."""
    mocks: tuple[Mock, ...] = ()
    servers: tuple[Server, ...] = ()
    server_variables: dict[str, str] = {}
    """The servers' variables, which may be secrets. Only the machine that runs the trial fills them in."""
    user: SimulatedUser | None = None
    user_prompts: tuple[str, ...] = ()
    """The prompts as a simulated user is told of them, which is the same in every arm."""
    answers: tuple[Answer, ...] = ()
    approvals: tuple[Approval, ...] = ()
    loads_rules: bool = True
    hooks: bool = False
    instructions: str = ""
    """Added to the system prompt."""
    system: Literal["default", "plain", "bare"] = "default"
    """`default` has the agent's own system prompt, `plain` only the instructions, and `bare` no word on the machine either."""
    style: str | None = None
    skills: tuple[str, ...] = ()
    """The skills under test, one of which the model must be offered."""
    stop_when_fired: bool = False
    listing: dict[str, str] = {}
    """For a trigger prompt: the subject's files that the model sees only if it reads them, by place. Each has the
    digest of what the model is told of it beforehand, or else is empty."""
    slash_command: bool = False
    answer_schema: dict[str, Any] | None = None
    sandbox: bool = True
    max_turns: int = 20
    timeout_s: float = 300
    repeat: int = 0
    duplicate: int = 0
    """Tells apart trials of one run that are otherwise equal, so that they never share a transcript."""
    confirms: str = ""
    """For a confirming trial, a digest of its whole group. It is then never reused beside another edit's trials, between
    which the model may have changed, nor as an ordinary trial."""

    @property
    def blobs(self) -> list[Blob]:
        trees = [self.files, self.context, self.outside_files, self.repository, *self.toolbox.path]
        trees += [server.files for server in self.servers]
        return [blob for tree in trees for blob in tree.values()]

    @property
    def server_names(self) -> list[str]:
        """Its MCP servers, mocked or real."""
        return sorted({*(mock.server for mock in self.mocks), *(server.name for server in self.servers)})

    @property
    def subject_files(self) -> Tree:
        """The files that `listing` names, by place."""
        inside, beside = self.context, self.outside_files
        return {
            place: beside[place.removeprefix("../")] if place.startswith("../") else inside[place]
            for place in self.listing
        }

    def as_first_seen(self) -> Self:
        """The trial without what its model could learn only by reading the subject's files."""
        if not self.listing:
            return self
        inside, beside = split_places(self.subject_files)
        return self.replace(
            context={path: blob for path, blob in self.context.items() if path not in inside},
            outside_files={path: blob for path, blob in self.outside_files.items() if path not in beside},
            listing={place: told for place, told in self.listing.items() if told},
        )

    @property
    def is_large(self) -> bool:
        return sum(blob.size for tree in (self.files, self.repository) for blob in tree.values()) > LARGE_BYTES

    @property
    def shares_files(self) -> bool:
        """Whether its files may be hard links: only the file tools can change them, and those are intercepted."""
        is_intercepted = self.agent == DEFAULT_AGENT and not self.runs_commands
        return is_intercepted and not self.hooks and not self.servers and self.is_large

    def folders_in(self, parent: str) -> list[str]:
        """The folders beside the workspace that lie in `plugins` or in `dirs`."""
        return sorted({"/".join(path.split("/")[:2]) for path in self.outside_files if path.startswith(f"{parent}/")})
