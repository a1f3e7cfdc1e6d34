"""Rewrites the command-line forms that the parser cannot express, among them those of `claude plugin eval`."""

import os
from itertools import pairwise
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.text import is_unicode

_ALREADY_THE_DEFAULT = ("--no-publish", "--verbose")
_OUTPUT_FLAGS = ("--junit", "--summary", "--aggregate", "--report", "--output-dir", "--json")
_REFUSED = {
    "--publish-report": "skill-eval publishes nothing. Upload report.html yourself.",
}


def normalised(arguments: list[str]) -> list[str]:
    """The command line in the form that the parser takes. Raises UsageError for a flag that is not supported."""
    _refuse_other_encodings(arguments)
    arguments = _with_local_value(arguments)
    if arguments[:1] not in (["run"], ["check"]):
        return arguments
    has_target = len(arguments) > 1 and not arguments[1].startswith("-")
    words, rest = [], arguments[::-1]
    while rest:
        word = rest.pop()
        if word in _REFUSED:
            raise UsageError(f"{word} is not supported: {_REFUSED[word]}")
        if word == "--json" and rest and _is_output_file(rest[-1]):
            words += ["--aggregate", rest.pop()]
        elif word in ("--allow-tools", "--disallow-tools", "--tag") and rest:
            words += [word, rest.pop()]
            while rest and _is_further_value(word, rest[-1], has_target):
                words += [word, rest.pop()]
        elif word not in _ALREADY_THE_DEFAULT:
            words.append(word)
    return words


def _refuse_other_encodings(arguments: list[str]) -> None:
    """Refuses an argument that is not UTF-8, since results hold names and labels as UTF-8.

    A file that is only written, or that git names, may be called anything.
    """
    for before, word in pairwise(arguments):
        flag = _flag_of(word, before)
        is_staged_file = arguments[0] == "precommit" and os.path.lexists(word)
        if not is_unicode(word) and flag not in _OUTPUT_FLAGS and not is_staged_file:
            typed = word if word.startswith("--") else f"{flag} {word}".strip()
            raise UsageError(f"{typed}: this is not UTF-8. Type it in UTF-8, or rename the file.")


def _flag_of(word: str, before: str) -> str:
    """The flag that a word is, or is the value of. Empty for a positional argument."""
    if word.startswith("--"):
        return word.partition("=")[0]
    return before if before.startswith("-") else ""


def _is_output_file(word: str) -> bool:
    """Whether the word after --json is a JSON file to write, and not a set to run."""
    if not word.lower().endswith(".json") or word.startswith("-"):
        return False
    from skill_eval.formats.parsing import peek_json

    path = Path(word)
    if not path.exists() or not path.stat().st_size:
        return True
    saved = peek_json(path)
    return isinstance(saved, dict) and "schemaVersion" in saved


def _is_further_value(flag: str, word: str, has_target: bool) -> bool:
    """Whether the word is one more value of a flag that takes several, and not a target."""
    if word.startswith("-") or os.path.lexists(word):
        return False
    return has_target if flag == "--tag" else word[:1].isupper() or word.startswith("mcp__")


def _with_local_value(arguments: list[str]) -> list[str]:
    """The arguments with each --local that no model follows written as --local=.

    The parser cannot express an optional value. A model is OWNER/NAME or a model's folder.
    """

    def is_model(word: str) -> bool:
        hub_name = word.count("/") == 1 and not word.startswith(("-", ".")) and not os.path.lexists(word.split("/")[0])
        return hub_name or os.path.isfile(Path(word) / "config.json")  # noqa: PTH113  Path.is_file raises on a long name

    following = [*arguments[1:], "-"]
    return [
        "--local=" if word == "--local" and not is_model(after) else word
        for word, after in zip(arguments, following, strict=False)
    ]
