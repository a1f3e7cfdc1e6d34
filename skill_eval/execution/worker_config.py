"""What a worker process is told when it starts: the facts about one machine that trials must not carry."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skill_eval.core.record import Record
from skill_eval.system.disk import remove_tree


class WorkerConfig(Record):
    scratch: Path
    """Holds the staged files and every trial's folder. It is removed when the run ends."""
    tmp: Path
    """Holds the trials' temporary files, on a path short enough for the sandbox's sockets. It is removed too."""
    hidden: tuple[Path, ...]
    """Folders that the agent's commands may not read."""
    private: tuple[Path, ...]
    """The places in those that hold the answers, the skill or credentials. No program's folder may uncover one."""
    packages: Path
    """Where packages are installed."""
    sessions: str
    """The import path of the agent's SessionFactory."""
    options: dict[str, Any]
    """The agent's own, for that factory."""

    @property
    def blobs(self) -> Path:
        return self.scratch / "blobs"

    def remove(self) -> None:
        remove_tree(self.scratch)
        remove_tree(self.tmp)


@dataclass(frozen=True)
class WorkerSpec:
    """What an agent tells the executor, so that it can start a worker process for that agent."""

    sessions: str
    options: dict[str, Any]
    """As in WorkerConfig."""
    environment: Callable[[Path], dict[str, str]]
    """From an empty home folder to all of the worker's variables."""
    private_paths: Collection[Path]
    """The agent's own settings and credentials, which trials must not read."""
    release: str
    """The agent's program and its version. A cluster's machines must agree on it."""
