"""What report.html shows that is in neither the results nor their evidence."""

from collections.abc import Callable
from dataclasses import dataclass

from skill_eval.core.history import HistoryLine


@dataclass(frozen=True)
class Edit:
    """How the subject changed between two runs, with secrets masked."""

    diffs: dict[str, str] | None = None
    """By path. None unless both versions were found."""
    commit: str = ""
    """The last commit that went into the later version; empty when that is not known."""
    title: str = ""


EditBetween = Callable[[HistoryLine, HistoryLine], Edit]


def _unknown_edit(before: HistoryLine, after: HistoryLine) -> Edit:
    return Edit()


@dataclass(frozen=True)
class PageContext:
    catalogue: str = ""
    """The link to the catalogue; empty if there is none."""
    edit_between: EditBetween = _unknown_edit
    """Looks up the edit between two runs. That may read git, so the page asks only for those that it shows."""
