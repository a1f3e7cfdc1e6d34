"""What a reviewer's figures say: its headline, its tiles and its findings. No blend of the figures is ever the verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten
from typing import NamedTuple

from skill_eval.core.results import Action, Finding, FindingStatus, RunStatus, Tile, TrialAddress
from skill_eval.core.review_results import Metric, ReviewScores
from skill_eval.core.wording import count, listed
from skill_eval.kinds.review.entries import NO_VERDICT
from skill_eval.kinds.review.faults import DefectView, EntryView, defects_let_past, entry_views
from skill_eval.kinds.review.wording import defect_line, metric_value, share
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.wording import percent

SHOWN = 8
"""How many defects or entries a finding spells out."""
LINE_CHARS = 400
_QUESTIONS = {
    "approve_precision": "Can its approvals be trusted?",
    "blocking_catch_rate": "Does it catch the severe defects?",
    "overall_catch_rate": "Does it catch the defects overall?",
    "false_positive_rate": "Does it raise false alarms?",
    "engagement": "Does it give a verdict and cite the diff?",
}
_ADVICE = {
    "approve_precision": "Read the wrong approvals, and tell it what it must check first.",
    "overall_catch_rate": "Look for a kind of defect that its prompt never asks about.",
    "false_positive_rate": "Tell it to show the failing input before it calls a finding severe.",
}
"""What to do about a metric that misses its threshold. Missed severe defects get their advice in their own finding."""
_SHARPEN = Action(label="Sharpen the key", detail="Describe each of those defects by its place and its mechanism.")


class _Examples(NamedTuple):
    shown_by: TrialAddress | None
    lines: list[str]


def review_headline(run: ScoredRun, review: ReviewScores, status: RunStatus) -> str:
    parts = [f"{run.name}: {status}"]
    if review.metrics:
        parts.append(f"approve-precision {share(review.metrics['approve_precision'])}")
        parts.append(f"{count(len(review.severe_misses), 'severe defect')} missed")
        if approved := _approved(defects_let_past(entry_views(run.technical))):
            parts.append(f"{count(len(approved), 'severe defect')} approved")
        if review.severe_unknowns:
            parts.append(f"{len(review.severe_unknowns)} not judged")
    elif len(review.discarded) == len(review.entries):
        parts.append("nothing was scored")
    else:
        parts.append("reviews are missing")
    discarded = Counter(entry.status for entry in review.discarded)
    parts += [f"{number} {why}" for why, number in discarded.items()]
    return ", ".join(parts)


def review_tiles(review: ReviewScores) -> list[Tile]:
    """A tile for each metric that has a threshold."""
    if not review.metrics:
        return [Tile(label="Approve-precision", value="Not measured", sub="the run is incomplete")]
    return [_tile(metric) for metric in review.metrics.values() if metric.limit]


def assess_review(run: ScoredRun, review: ReviewScores) -> Iterator[Assessment]:
    """The worst misses come first. They are facts about single reviews, so an incomplete run has them too."""
    views = entry_views(run.technical)
    let_past = defects_let_past(views)
    yield from _assess_severe_defects(run, review, [each for each in let_past if each.is_severe])
    if review.metrics:
        for name, metric in review.metrics.items():
            yield _assess_metric(run, name, metric, _examples(name, views))
        yield from _assess_unknowns(review, let_past)
        yield from _assess_missing_verdicts(run, views)
    yield from _assess_left_out_entries(views)


def _tile(metric: Metric) -> Tile:
    known = " known" if metric.span else ""
    sub = f"{metric.hits} of {metric.total}{known}; {metric.limit} wanted"
    return Tile(label=metric.label, value=metric_value(metric), sub=sub)


def _assess_severe_defects(run: ScoredRun, review: ReviewScores, severe: Sequence[DefectView]) -> Iterator[Assessment]:
    question = "Did a severe defect get past it?"
    if past := [each for each in severe if each.status == "FAIL"]:
        missed, approved = [each for each in past if each.defect.missed], _approved(past)
        ways = {way: len(found) for way, found in (("missed", missed), ("approved", approved)) if found}
        score = ", ".join(f"{number} {way}" for way, number in ways.items())
        deeds = [f"{way} {count(number, 'BLOCKING or HIGH defect')}" for way, number in ways.items()]
        summary = f"It {', and '.join(deeds)}."
        if both := _approved(missed):
            summary += f" Both numbers count {_names(both)}."
        if missed:
            advice = "Add each missed kind of defect to its checklist."
            action = _action(run, "Start with the severe misses", advice, missed[0].shown_by)
        else:
            advice = "Tell it that a BLOCKING or HIGH finding always means CHANGES REQUESTED, and what counts as one."
            action = _action(run, "Have it block what is severe", advice, approved[0].shown_by)
        # An approval without a miss counts against approve-precision, whose threshold decides.
        precision = review.metrics.get("approve_precision")
        is_warning = bool(missed) or (precision is not None and precision.met is False)
        finding = _about(past, "WARN", question, f"Yes: {_names(past)}.", score)
        yield Assessment(finding, "WARN" if is_warning else "PASS", summary, action)
    if unknown := [each for each in severe if each.defect.unknown and not each.defect.missed]:
        finding = _about(unknown, "UNKNOWN", question, f"The judge could not tell for {_names(unknown)}.", "unknown")
        finding = finding.replace(shown_by=_first(each.unknown for each in unknown))
        yield Assessment(finding, "WARN", "A severe defect could not be checked.", _SHARPEN)


def _approved(defects: Sequence[DefectView]) -> list[DefectView]:
    return [each for each in defects if each.approved]


def _about(defects: Sequence[DefectView], status: FindingStatus, question: str, answer: str, score: str) -> Finding:
    """A finding that spells out these defects, and points to the first."""
    lines = _first_lines([defect_line(each) for each in defects])
    return finding_of(status, question, answer, score).replace(lines=lines, shown_by=defects[0].shown_by)


def _first_lines(lines: Sequence[str]) -> list[str]:
    shown = [shorten(line, LINE_CHARS, placeholder="...") for line in lines[:SHOWN]]
    return [*shown, f"The report lists {len(lines) - SHOWN} more."] if lines[SHOWN:] else shown


def _names(defects: Sequence[DefectView]) -> str:
    return listed([each.name for each in defects], SHOWN)


def _first(lists: Iterable[Sequence[TrialAddress]]) -> TrialAddress | None:
    return next((address for addresses in lists for address in addresses), None)


def _action(run: ScoredRun, label: str, advice: str, shown_by: TrialAddress | None) -> Action:
    if shown_by is None:
        return Action(label=label, detail=advice)
    return run.action_with_evidence(label, advice, shown_by.case, shown_by.trial)


def _examples(metric: str, views: Sequence[EntryView]) -> _Examples:
    """What counts against a metric. Severe defects get no lines here, since their own findings have them."""
    let_past = defects_let_past(views)
    missed = [each for each in let_past if each.defect.missed]
    match metric:
        case "approve_precision":
            return _Examples(_first(each.approved for each in let_past), [])
        case "blocking_catch_rate":
            return _Examples(_first(each.missed or each.unknown for each in let_past if each.is_severe), [])
        case "overall_catch_rate":
            minor = [each for each in missed if not each.is_severe]
            shown_by = _first(each.missed or each.unknown for each in (*minor, *missed, *let_past))
            return _Examples(shown_by, [defect_line(each) for each in minor])
        case "false_positive_rate":
            noisy = sorted((view for view in views if view.false_alarms), key=lambda view: -view.entry.false_alarms)
            return _Examples(_first(view.false_alarms for view in noisy), [_false_alarm_line(view) for view in noisy])
    return _Examples(_first(view.disengaged for view in views), [])


def _false_alarm_line(view: EntryView) -> str:
    alarms, reviews = count(view.entry.false_alarms, "false alarm"), count(len(view.reviews), "review")
    return f"{view.entry.id}: {alarms}, in {len(view.false_alarms)} of {reviews}."


def _assess_metric(run: ScoredRun, name: str, metric: Metric, examples: _Examples) -> Assessment:
    question = _QUESTIONS[name]
    if metric.pct is None and not metric.span:
        return Assessment(finding_of("INFO", question, f"{metric.label} is n/a: there was nothing to count.", "n/a"))
    interval = f"95% interval {percent(metric.low)} to {percent(metric.high)}"
    doubt = "with what is missing counted either way" if metric.span else interval
    wanted = f"; {metric.limit} wanted" if metric.limit else ""
    finding = finding_of("INFO", question, f"{metric.label} is {share(metric)}, {doubt}{wanted}.", metric_value(metric))
    finding = finding.replace(lines=_first_lines(examples.lines), shown_by=examples.shown_by)
    if metric.is_undecided:
        return Assessment(finding.replace(status="UNKNOWN"), "WARN", f"{metric.label} could not be checked.")
    if metric.met is None:
        return Assessment(finding)
    if metric.met:
        return Assessment(finding.replace(status="PASS"))
    label = f"Mend its {metric.label.lower()}"
    action = _action(run, label, _ADVICE[name], examples.shown_by) if name in _ADVICE else None
    return Assessment(finding.replace(status="WARN"), "WARN", f"{metric.label} misses its threshold.", action)


def _assess_unknowns(review: ReviewScores, let_past: Sequence[DefectView]) -> Iterator[Assessment]:
    if unknown := sum(each.defect.unknown for each in let_past):
        answer = f"No: it answered Unknown {count(unknown, 'time')}. The catch rates count those either way."
        finding = finding_of("UNKNOWN", "Could the judge settle every defect?", answer, f"{unknown} unknown")
        finding = finding.replace(shown_by=_first(each.unknown for each in let_past))
        needs_advice = review.is_undecided and not review.severe_unknowns
        yield Assessment(finding, action=_SHARPEN if needs_advice else None)


def _assess_missing_verdicts(run: ScoredRun, views: Sequence[EntryView]) -> Iterator[Assessment]:
    """The finding on entries that never got a verdict.

    A review without one approves nothing and raises no alarm, which would flatter those two rates.
    """
    scored = [view for view in views if view.entry.verdicts]
    without = [view for view in scored if set(view.entry.verdicts) == {NO_VERDICT}]
    if not without:
        return
    names, shown_by = listed([view.entry.id for view in without]), without[0].shown_by
    headline = "No review had a verdict." if len(without) == len(scored) else f"It gave no verdict on {names}."
    finding = finding_of(
        "WARN", "Did it give a verdict on every diff?", f"No, not on {names}.", f"{len(without)} without"
    )
    action = _action(run, "Have it state a verdict", "It must be APPROVED, CHANGES REQUESTED or COMMENT.", shown_by)
    yield Assessment(finding.replace(shown_by=shown_by), "WARN", headline, action)


def _assess_left_out_entries(views: Sequence[EntryView]) -> Iterator[Assessment]:
    for status in ("CONTAMINATED", "UNRESOLVABLE"):
        if left_out := [view for view in views if view.entry.status == status]:
            answer = " ".join(f"{view.entry.id} is {status}. {view.entry.reason}" for view in left_out[:10])
            finding = finding_of("UNKNOWN", "Was any entry left out?", answer, f"{len(left_out)} {status.lower()}")
            if status == "UNRESOLVABLE":
                yield Assessment(finding)
                continue
            action = Action(
                label=f"Get {count(len(left_out), 'entry', 'entries')} back into the metrics",
                detail="Make its duty to post conditional on being given a pull request.",
            )
            yield Assessment(finding.replace(shown_by=left_out[0].shown_by), action=action)
