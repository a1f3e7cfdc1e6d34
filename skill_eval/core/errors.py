"""Errors that the user can mend. They end in exit code 2, before anything is spent."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.text import one_line

SHOWN_PROBLEMS = 50


class UsageError(Exception):
    """Bad input or a bad setup. The message names the cause and the fix."""


@dataclass(frozen=True)
class Problem:
    file: Path
    line: int | None
    message: str

    def __str__(self) -> str:
        return one_line(f"{short_path(self.file)}{f':{self.line}' if self.line else ''}: {self.message}")


class InvalidInput(UsageError):
    """Everything that is wrong with the input, at once."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line or 0))
        lines = [str(problem) for problem in self.problems[:SHOWN_PROBLEMS]]
        if (more := len(self.problems) - SHOWN_PROBLEMS) > 0:
            lines.append(f"... and {more} more.")
        super().__init__("\n".join(lines))


def short_path(path: Path) -> str:
    """The path as the user would type it from here."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    choices = list(dict.fromkeys(known))
    spelling = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.lower(), spelling, n=1):
        return f"Did you mean '{spelling[nearest[0]]}'?"
    return f"Use one of: {', '.join(choices[:20])}." if choices else "There is none to choose from."
