"""Replay's own files: results.tsv, flaky.txt and the baseline."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from skill_eval.core.files import as_text
from skill_eval.core.review_results import FixtureScore, ReplayScores
from skill_eval.core.text import one_line
from skill_eval.storage.folders import FLAKY, TABLE


def _tsv(rows: Iterable[Sequence[str]]) -> bytes:
    return "".join("\t".join(" ".join(one_line(cell).split()) for cell in row) + "\n" for row in rows).encode()


def _table(fixtures: Iterable[FixtureScore]) -> bytes:
    """The content of results.tsv. Its evidence starts with a word, so that no reader sees a quoted cell or a formula."""
    return _tsv((fixture.id, fixture.verdict, f"evidence: {fixture.evidence}") for fixture in fixtures)


def replay_files(replay: ReplayScores, folder: Path, home: Path) -> dict[Path, bytes]:
    """A table of verdicts for each ref in `folder`, and the flaky list in `home`, which partial runs add to as well."""
    files = {folder / TABLE: _table(replay.fixtures)}
    for number, (ref, fixtures) in enumerate(replay.earlier_refs.items(), start=1):
        files[folder / f"results.{number}-{re.sub(r'[^A-Za-z0-9.-]+', '-', ref)[:80]}.tsv"] = _table(fixtures)
    known = as_text((home / FLAKY).read_bytes()).splitlines() if (home / FLAKY).is_file() else []
    flaky = {fixture.id for fixtures in replay.refs.values() for fixture in fixtures if fixture.flaky}
    if new := sorted(flaky - {line.strip() for line in known}):
        files[home / FLAKY] = "".join(f"{line}\n" for line in [*known, *new]).encode()
    return files


def updated_baseline(saved: Mapping[str, str], replay: ReplayScores, selects: Callable[[str], bool]) -> bytes:
    """The baseline's content with this run's verdicts. Rows that the run did not select are kept."""
    kept = {name: verdict for name, verdict in saved.items() if not selects(name)}
    return _tsv(sorted((kept | {fixture.id: fixture.verdict for fixture in replay.fixtures}).items()))
