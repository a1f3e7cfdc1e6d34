"""What a kind of eval tells about its inputs: where a project has some, and whether they changed since a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.command import Command
from skill_eval.core.run_command import top_of_here


@dataclass(frozen=True)
class Freshness:
    """Whether saved results still describe their inputs. They do if both clauses are empty."""

    stale: str = ""
    """Why they do not, as in 'the agent changed after it was measured'."""
    unknown: str = ""
    """Why that cannot be told."""
    target: str = ""
    """What to measure for fresh results, if not the target of the saved run."""

    @classmethod
    def of(cls, changed: Sequence[str], unknown: Sequence[str] = ()) -> "Freshness":
        """From the names of the inputs that changed, and the reasons why others could not be compared."""
        if changed:
            return cls(stale=f"{' and '.join(changed)} changed after it was measured")
        return cls(unknown=", and ".join(unknown))


@dataclass(frozen=True)
class Measurable:
    """Something of a project that the catalogue lists, and that is no skill."""

    name: str
    folder: Path
    """Where its outputs go."""
    command: Command
    """The command that measures it with the defaults."""
    problem: str = ""
    """Why that command would be refused."""
    is_found_by_place: bool = False
    """Whether the command's target is better than the one that results saved, which may have moved since."""


def outside_repository(**paths: Path | None) -> list[str]:
    """The names of the paths that results cannot keep, since they mean nothing in another clone."""
    return [name for name, path in paths.items() if path and not path.resolve().is_relative_to(top_of_here())]
