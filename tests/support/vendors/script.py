"""What a script can answer with, in terms that every agent's model has."""

from dataclasses import dataclass, field


@dataclass
class Do:
    """A tool call, by what it does. dialects.py spells it for each agent."""

    what: str
    arguments: dict


def read(path):
    return Do("read", {"path": str(path)})


def search(pattern, path="."):
    return Do("search", {"pattern": pattern, "path": str(path)})


def write(path, text):
    return Do("write", {"path": str(path), "text": text})


def edit(path, old, new):
    """`old` and `new` are whole lines."""
    return Do("edit", {"path": str(path), "old": old, "new": new})


def run(command, **more):
    return Do("run", {"command": command, **more})


def load(skill):
    return Do("load", {"skill": skill})


def delegate(task):
    return Do("delegate", {"task": task})


def use(server, tool, **arguments):
    return Do("use", {"server": server, "tool": tool, "input": arguments})


@dataclass
class Answer:
    """Text and tool calls."""

    blocks: list
    ending: str = "ok"
    """Or `output_limit`, `refused`, `cut` or `stall`."""
    error: dict | None = None
    """Breaks the stream off with this error."""
    tokens_in: int = 1000
    tokens_out: int = 20
    model: str | None = None


def answer(*blocks, **options):
    return Answer(list(blocks), **options)


@dataclass
class Error:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def in_turn(*steps):
    """A script that takes one step for each request of a trial. The last is repeated."""
    return lambda request: steps[min(len(request.results), len(steps) - 1)]
