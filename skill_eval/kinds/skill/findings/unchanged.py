"""The finding on a comparison with a version that is the same as the one under test."""

from collections.abc import Sequence

from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of


def without_empty_comparisons(run: ScoredRun, assessments: Sequence[Assessment]) -> list[Assessment]:
    """The assessments, with one in place of those against each such version. 'No row broke' would promise too much.

    A comparison that warns or fails all the same is left as it is, since it shows that something else differs.
    """
    kept = list(assessments)
    for arm in (arm.name for arm in run.technical.scope.arms if arm.is_unchanged):
        if any(each.against == arm and each.verdict != "PASS" for each in kept):
            continue
        headline = f"{run.name} is the same as at {arm}, so this run tests no edit."
        answer = "Nothing. If your edit is committed already, compare with the commit before it."
        finding = finding_of("INFO", f"What changed since {arm}?", answer, "no edit")
        kept = [each for each in kept if each.against != arm]
        kept.append(Assessment(finding, headline=headline, against=arm))
    return kept
