"""AGENT-DATE.md: a reviewer's scorecard."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

from skill_eval.core.results import Results
from skill_eval.core.review_results import EntryScore, Metric
from skill_eval.kinds.review.faults import defects_let_past, entry_views
from skill_eval.kinds.review.wording import defect_line, share, tally
from skill_eval.report.commands import again_from
from skill_eval.report.markdown import escape
from skill_eval.report.wording import percent


def write_scorecard(results: Results, folder: Path) -> Path:
    """Writes the scorecard and returns its path. A rerun on the same day gets a number, so nothing is overwritten."""
    stem, text = f"{results.technical.scope.subject}-{results.technical.date[:10]}", render_scorecard(results)
    for number in itertools.count(1):
        suffix = f"-{number:02}" if number > 1 else ""
        path = folder / f"{stem}{suffix}.md"
        try:
            with path.open("xb") as file:
                file.write(text.encode())
            break
        except FileExistsError:
            continue
    return path


def render_scorecard(results: Results) -> str:
    review = results.technical.review
    assert review
    metrics = list(map(_metric_row, review.metrics.values()))
    let_past = list(map(defect_line, defects_let_past(entry_views(results.technical))))
    blocks = [
        f"# {escape(results.verdict.headline)}",
        escape(f"{results.verdict.summary} {results.tested}"),
        "## Defects that got past it",
        _bullets(let_past),
        "## Metrics",
        _table(("Metric", "Value", "95% interval", "Threshold", "Met", "Band"), metrics)
        if metrics
        else "Not measured.",
        "The 0-4 bands are advisory, and never decide the verdict.",
        "## Entries",
        _table(
            ("Entry", "Status", "Verdict", "Justified", "Engaged", "Defects caught", "False alarms"),
            map(_entry_row, review.entries),
        ),
        "## Discarded runs",
        _bullets(f"{entry.id}: {entry.status}. {entry.reason}" for entry in review.discarded),
    ]
    if results.verdict.status == "WARN":
        blocks += [
            "## Draft follow-up ticket",
            "Nothing was filed. Copy this if you want to.",
            *_ticket(results),
        ]
    return "\n\n".join(blocks) + "\n"


def _metric_row(metric: Metric) -> Sequence[str]:
    return (
        metric.label,
        share(metric),
        f"{percent(metric.low)} to {percent(metric.high)}" if metric.total and not metric.span else "n/a",
        metric.limit or "none",
        "unknown" if metric.is_undecided else {True: "yes", False: "NO", None: "n/a"}[metric.met],
        "n/a" if metric.band is None else f"{metric.band}/4",
    )


def _entry_row(entry: EntryScore) -> Sequence[str]:
    if entry.status != "SCORED":
        return (entry.id, entry.status, *[""] * 5)
    caught = ", ".join(f"{d.id} ({d.severity}) {d.caught}/{d.caught + d.missed}" for d in entry.defects)
    justified, engaged = (f"{marks.count(True)}/{len(marks)}" for marks in (entry.justified, entry.engaged))
    return (
        entry.id,
        entry.status,
        tally(entry.verdicts),
        justified,
        engaged,
        caught or "clean diff",
        f"{entry.false_alarms}/{entry.findings}",
    )


def _ticket(results: Results) -> list[str]:
    name = results.technical.scope.subject
    warnings = [finding for finding in results.findings if finding.status == "WARN"]
    reasons = [line for each in warnings for line in (f"{each.question} {each.answer}", *each.lines)]
    return [
        f"**Title:** {escape(f'Improve {name}: it is under its review thresholds')}",
        _bullets(reasons),
        f"**Done when:** this gives PASS on the same corpus: {escape(str(again_from(results)))}",
    ]


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines) or "None."


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(escape, cells))} |" for cells in (head, ["---"] * len(head), *rows))
