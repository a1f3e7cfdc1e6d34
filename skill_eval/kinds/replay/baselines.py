"""Reads replay's two lists: baseline.tsv and flaky.txt."""

from pathlib import Path

from skill_eval.core.review_results import CATCHES
from skill_eval.formats.parsing import Notes, read_text

_VERDICTS = (*CATCHES, "error", "unparseable")


def _lines(path: Path, notes: Notes) -> list[tuple[int, list[str]]]:
    """The number and the words of each line that is neither blank nor a comment."""
    numbered = enumerate((read_text(path, notes) or "").split("\n"), start=1)
    split = ((number, [word.strip('"') for word in line.split()]) for number, line in numbered)
    return [(number, words) for number, words in split if words and not words[0].startswith("#")]


def read_baseline(path: Path, notes: Notes) -> dict[str, str]:
    """The baseline's verdicts by fixture id. Only two columns are read, and the first row of an id wins."""
    verdicts: dict[str, str] = {}
    for number, (name, *rest) in _lines(path, notes):
        verdict = rest[0].lower() if rest else ""
        is_heading = verdict == "verdict" and not verdicts
        if verdict in _VERDICTS:
            verdicts.setdefault(name, verdict)
        elif not is_heading:
            notes.error(
                path, number, "this is not an id, a tab, and caught, partial or missed. Mend it, or start it with #."
            )
    return verdicts


def read_flaky(path: Path, notes: Notes) -> set[str]:
    return {words[0] for _, words in _lines(path, notes)} if path.is_file() else set()
