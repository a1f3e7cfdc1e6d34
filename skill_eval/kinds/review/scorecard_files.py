"""Scorecards among a team: a repeated review adds none, and two branches' of one day are both kept."""

import itertools
import re
from pathlib import Path

from skill_eval.core.results import Results
from skill_eval.storage.conflicts import content_of
from skill_eval.system.disk import write_together
from skill_eval.system.merges import conflict_of, marker_lines


def latest_scorecard(saved: Results, folder: Path) -> Path | None:
    """The last scorecard of the day on which these results were saved, if there is one."""
    stem = f"{saved.technical.scope.subject}-{saved.technical.date[:10]}"
    paths = (path for path in _scorecards(saved.technical.scope.subject, folder) if path.name.startswith(stem))
    return max(paths, key=lambda path: (len(path.name), path.name), default=None)


def part_scorecards(reviewer: str, folder: Path) -> list[Path]:
    """Where both sides of a merge wrote a scorecard of one name, gives theirs the next number. Returns both paths."""
    written = []
    for path in _scorecards(reviewer, folder):
        conflict = conflict_of(path) if marker_lines(content_of(path)) else None
        if conflict and len(sides := conflict.sides()) == 2:
            day = path.name[: len(f"{reviewer}-YYYY-MM-DD")]
            numbered = (folder / f"{day}-{number:02}.md" for number in itertools.count(2))
            aside = next(other for other in numbered if not other.exists())
            write_together({aside: sides[1], path: sides[0]})
            written += [path, aside]
    return written


def _scorecards(reviewer: str, folder: Path) -> list[Path]:
    name = re.compile(rf"{re.escape(reviewer)}-\d{{4}}-\d\d-\d\d(-\d+)?\.md")
    return sorted(path for path in folder.glob("*.md") if name.fullmatch(path.name))
