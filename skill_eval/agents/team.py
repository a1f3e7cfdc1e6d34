"""Several agents behind one Agent and one Connection: the run's own, those of --against, and the one that judges."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Generic, TypeVar, cast

from skill_eval.agents.protocol import Agent, Connection

T = TypeVar("T")


class _Team(Generic[T]):
    """It acts as its own member. The others are found only when they are asked for, since that may start a program."""

    def __init__(self, own: T, named: Callable[[str], T], judge: Callable[[], T]) -> None:
        self.own, self.named, self.judge = own, named, judge

    def __getattr__(self, name: str) -> Any:
        return getattr(self.own, name)


def member_of(team: T, name: str) -> T:
    """The agent or the connection that runs the trials of the agent with this name. A lone one runs them all."""
    return cast(T, team.named(name)) if isinstance(team, _Team) else team


def judge_of(team: T) -> T:
    """The agent or the connection that judges every arm. Ask only if something is judged."""
    return cast(T, team.judge()) if isinstance(team, _Team) else team


def team_of(own: Agent, others: Mapping[str, Agent], judge: Callable[[], Agent]) -> Agent:
    """`others` are by the names in their profiles."""
    return cast(Agent, _AgentTeam(own, {own.profile.name: own, **others}.__getitem__, cache(judge)))


class _AgentTeam(_Team[Agent]):
    def idle_connection(self) -> Connection:
        return self._connections(lambda agent: agent.idle_connection())

    @contextmanager
    def connect(self, say: Callable[[str], None]) -> Iterator[Connection]:
        with ExitStack() as stack:
            yield self._connections(lambda agent: stack.enter_context(agent.connect(say)))

    def _connections(self, connect: Callable[[Agent], Connection]) -> Connection:
        made: dict[str, Connection] = {}

        def once(agent: Agent) -> Connection:
            if agent.profile.name not in made:
                made[agent.profile.name] = connect(agent)
            return made[agent.profile.name]

        return cast(Connection, _Team(once(self.own), lambda name: once(self.named(name)), lambda: once(self.judge())))
