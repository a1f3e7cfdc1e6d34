"""What differs between confined agents in the worker process."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress

from skill_eval.agents.confined.confinement import Confinement
from skill_eval.agents.confined.model_reply import ModelReply
from skill_eval.agents.confined.model_request import ModelRequest
from skill_eval.agents.confined.recorder import Recorder

CATCH_UP_S = 10


class Driver(ABC):
    """Talks to an agent's program for one trial, and records what it says and does."""

    listing_rules = "It needs a `name` and a `description`, in frontmatter that is valid YAML."

    def __init__(self, confinement: Confinement, recorder: Recorder) -> None:
        self.confinement, self.recorder = confinement, recorder
        self.workspace, self.trial = confinement.workspace, confinement.trial
        self.results_reported = 0
        """The number of the main agent's tool results of which the program has told."""

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]:
        """Starts the program, which makes no request yet. It is killed when the block ends."""

    @abstractmethod
    async def take_turn(self, prompt: str, pictures: Sequence[tuple[str, str]]) -> str:
        """Sends a prompt, and returns the closing message."""

    @abstractmethod
    def lists_skill(self, name: str, request: str) -> bool:
        """Whether the text of a request tells the model of this skill."""

    @abstractmethod
    def is_of_subagent(self, request: ModelRequest) -> bool: ...

    async def take_request(self, request: ModelRequest) -> None:
        """Is shown each request for a turn of a model. Returns once the calls that led to it have been recorded.

        The program reports those by another way, on which they may be slower than the request.
        """
        results = 0 if self.is_of_subagent(request) else len(request.results)
        with suppress(TimeoutError):
            async with asyncio.timeout(CATCH_UP_S):
                while self.results_reported < results:
                    await asyncio.sleep(0.005)
        self.results_reported = max(self.results_reported, results)

    def take_reply(self, request: ModelRequest, reply: ModelReply) -> None:  # noqa: B027 - most programs report all that they do
        """Is shown each whole reply, before the program gets it."""
