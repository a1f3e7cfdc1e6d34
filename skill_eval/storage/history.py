"""history.jsonl: one line for each full run. Lines are only ever added."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from skill_eval.core.files import as_text
from skill_eval.core.results import HistoryLine, Results, comparable
from skill_eval.core.wording import listed
from skill_eval.storage.folders import HISTORY

_CONFLICT_MARKER = re.compile(r"<{7}|={7}|>{7}|\|{7}")


@dataclass(frozen=True)
class History:
    lines: list[HistoryLine]
    """Oldest first."""
    warnings: list[str]


def read_history(folder: Path) -> History:
    """A damaged line is skipped and reported, and stays in the file for a person to look at."""
    lines, damaged, conflict = {}, [], False
    content = (folder / HISTORY).read_bytes() if (folder / HISTORY).is_file() else b""
    for number, text in enumerate(as_text(content).split("\n"), start=1):
        if _CONFLICT_MARKER.match(text):
            conflict = True
        elif text.strip():
            try:
                lines[text.strip()] = HistoryLine.model_validate_json(text)
            except ValidationError:
                damaged.append(str(number))
    warnings = [f"{HISTORY}: line {listed(damaged)} cannot be read and is skipped. Mend or delete it."] * bool(damaged)
    if conflict:
        warnings.append(
            f"{HISTORY} has a merge conflict. Both sides count: keep all lines and delete only the markers."
        )
    return History(sorted(lines.values(), key=lambda line: line.date), warnings)


def line_for(results: Results) -> HistoryLine:
    technical = results.technical
    probe = technical.triggers.state == "measured"
    return HistoryLine(
        date=technical.date,
        label=technical.label,
        trials=technical.trials,
        overall_pct=technical.overall_pct,
        gates={gate.criterion: gate.status for gate in technical.hard_gates},
        rows={row.criterion: (row.awarded, row.max) for row in technical.rows},
        status=results.verdict.status,
        arms={arm.name: arm.score for arm in technical.arms},
        delta=next(iter(technical.overall_deltas), None),
        spread={arm.name: arm.spread for arm in technical.arms},
        cost_usd=technical.spending.worth_usd if technical.spending.priced else None,
        agent_trials=sum(arm.trials for arm in technical.arms)
        + sum(len(c.trials) for c in technical.triggers.cases)
        + probe,
        estimate_usd=technical.spending.estimate_usd,
        comparable=comparable(technical.scope),
        skill_digest=technical.scope.skill_digest,
        values=technical.values,
        bounds=technical.bounds,
        metrics={name: None if metric.span else metric.pct for name, metric in technical.review.metrics.items()}
        if technical.review
        else {},
        run_id=technical.run_id,
        local=technical.scope.local,
    )
