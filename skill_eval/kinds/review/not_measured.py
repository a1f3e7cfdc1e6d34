"""What makes a review incomplete, besides what can make any run so."""

from collections.abc import Sequence

from skill_eval.analysis.scores import Scores
from skill_eval.core.case import Case
from skill_eval.core.results import Pending, Technical
from skill_eval.core.wording import count, listed


def review_pending(technical: Technical, scores: Scores) -> list[Pending]:
    """The run's pending items, with one more if a diff is missing or no entry could be scored."""
    # An entry without a diff could have held any finding, so no figure stands without it.
    if without_diff := [case for case in scores.plan.cases if case.skipped]:
        return [_missing_diffs(without_diff), *technical.pending]
    if technical.is_complete and not _is_any_entry_scored(scores):
        why = "Every entry is contaminated, so nothing was scored."
        item = Pending(what="The corpus", why=why, fix="The scorecard lists the reasons.", blocking=True)
        return [*technical.pending, item]
    return technical.pending


def _missing_diffs(cases: Sequence[Case]) -> Pending:
    return Pending(
        what=f"{count(len(cases), 'entry', 'entries')} ({listed([case.name for case in cases])})",
        why=f"There is no diff to review for {cases[0].name}. {cases[0].skipped}",
        fix="Pass --repo with a clone that has the commits, set GITHUB_TOKEN, or mend or remove the entry. "
        "Then run again with --reuse.",
        blocking=True,
    )


def _is_any_entry_scored(scores: Scores) -> bool:
    return any(scores.by_case(scores.plan.focus, row) for row in scores.rows if row.category == "verdict")
