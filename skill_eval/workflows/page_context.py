"""Gathers what a report shows of its surroundings."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from skill_eval.core.history import HistoryLine
from skill_eval.core.suite import Suite
from skill_eval.report.page_context import PageContext
from skill_eval.storage.store import Store
from skill_eval.system.git import repository_of
from skill_eval.workflows.past_versions import PastVersions

CATALOGUE = "reports/index.html"


def page_context(
    evals: Path,
    store: Store,
    folder: Path,
    history: Sequence[HistoryLine],
    catalogue: Path | None = None,
    *,
    suite: Suite | None = None,
    secrets: Sequence[str] | None = None,
) -> PageContext:
    """The context of the page in `folder`, which is one of a set's output folders.

    `catalogue` is one that is about to be written. Otherwise the page links to the repository's, if that exists.
    Without the `suite`, no older version is read from git. `secrets` are its secrets, if a run has found them already.
    """
    if catalogue is None and (usual := (repository_of(evals) or Path.cwd()) / CATALOGUE).is_file():
        catalogue = usual
    link = relative_link(catalogue, folder) if catalogue else ""
    return PageContext(catalogue=link, edit_between=PastVersions(store, suite, secrets).edit_between)


def relative_link(page: Path, folder: Path) -> str:
    """The link to a page from one in `folder`."""
    return quote(Path(os.path.relpath(page, folder)).as_posix())
