"""The targets of one command that cannot run. They are set aside, so that the others can."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from skill_eval.core.errors import UsageError
from skill_eval.system.snapshot import without_temporary_paths


@dataclass(frozen=True)
class Skipped:
    """A target that was not run."""

    name: str
    """Its name, or what was typed for it."""
    error: UsageError | OSError

    @property
    def problem(self) -> str:
        if isinstance(self.error, OSError):
            message = f"{self.error.filename or self.name}: {self.error.strerror or self.error}. Mend that."
        else:
            message = str(self.error)
        return without_temporary_paths(message)

    @property
    def headline(self) -> str:
        return f"{self.name} was not run."


@dataclass
class Skips:
    """Collects the problems of single targets."""

    found: list[Skipped] = field(default_factory=list)

    @contextmanager
    def on_error(self, name: str) -> Iterator[None]:
        """Sets the named target aside if the block raises an error that the user can mend."""
        try:
            yield
        except (UsageError, OSError) as error:
            self.found.append(Skipped(name, error))

    def raise_if_any(self) -> None:
        """Raises the problems as one error, for when nothing is left to run."""
        if len(self.found) == 1:
            raise self.found[0].error
        if self.found:
            raise UsageError("\n".join(dict.fromkeys(skipped.problem for skipped in self.found)))
