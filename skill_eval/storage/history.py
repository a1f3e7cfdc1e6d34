"""history.jsonl: one line for each full run. Lines are only ever added."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from skill_eval.core.files import as_text
from skill_eval.core.history import Checkout, HistoryLine, comparable
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import Results, Technical, is_local_agent, stored_agent_name
from skill_eval.core.wording import listed
from skill_eval.storage.folders import HISTORY

_CONFLICT_MARKER = re.compile(r"<{7}|={7}|>{7}|\|{7}")
_UNKNOWN_VERSION = "unknown"


@dataclass(frozen=True)
class History:
    lines: list[HistoryLine]
    """Oldest first."""
    warnings: list[str]


def read_history(folder: Path) -> History:
    """The history in a folder. A damaged line is skipped and reported, and stays in the file for a person to look at."""
    lines, damaged, has_conflict = {}, [], False
    content = (folder / HISTORY).read_bytes() if (folder / HISTORY).is_file() else b""
    for number, text in enumerate(as_text(content).split("\n"), start=1):
        if _CONFLICT_MARKER.match(text):
            has_conflict = True
        elif text.strip():
            try:
                lines[text.strip()] = HistoryLine.model_validate_json(text)
            except ValidationError:
                damaged.append(str(number))
    warnings = []
    if damaged:
        warnings.append(f"{HISTORY}: line {listed(damaged)} cannot be read and is skipped. Mend or delete it.")
    if has_conflict:
        warnings.append(
            f"{HISTORY} has a merge conflict. Both sides count. A full run with --reuse takes the markers out."
        )
    return History(sorted(lines.values(), key=lambda line: line.date), warnings)


def line_for(results: Results, checkout: Checkout | None = None) -> HistoryLine:
    """The line that these results add to the history."""
    technical = results.technical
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
        agent_trials=_agent_trials(technical),
        estimate_usd=technical.spending.estimate_usd,
        comparable=comparable(technical.scope),
        skill_digest=technical.scope.skill_digest,
        values=technical.values,
        bounds=technical.bounds,
        metrics=technical.review.known_percentages if technical.review else {},
        run_id=technical.run_id,
        local=is_local_agent(technical.scope.agent),
        agent_name=stored_agent_name(technical.scope.agent),
        cli_version=None if technical.scope.cli_version == _UNKNOWN_VERSION else technical.scope.cli_version,
        answered_by=technical.scope.answered_by,
        drafted=len(technical.scope.drafted),
        commit=checkout.commit if checkout else None,
        uncommitted=checkout.uncommitted if checkout else None,
    )


def line_of(technical: Technical, history: Sequence[HistoryLine]) -> HistoryLine | None:
    """The line that records this run. The same trials, run with and without another arm, share one line but not one id."""
    measured = (technical.scope.skill_digest, comparable(technical.scope), technical.values)
    same_id = (line for line in reversed(history) if line.run_id == technical.run_id)
    alike = (line for line in reversed(history) if (line.skill_digest, line.comparable, line.values) == measured)
    return next(same_id, None) or (None if technical.partial else next(alike, None))


def lines_by_model(history: Sequence[HistoryLine]) -> dict[str, list[HistoryLine]]:
    """Each model's lines, by its plain name. Lines that name no model are under the empty name."""
    found: dict[str, list[HistoryLine]] = {}
    for line in history:
        found.setdefault(plain_name(line.comparable.get("model") or ""), []).append(line)
    return found


def lines_of_model(history: Sequence[HistoryLine], model: str) -> list[HistoryLine]:
    return lines_by_model(history).get(plain_name(model), [])


def _agent_trials(technical: Technical) -> int:
    """The number of trials on scenarios and trigger prompts, with the probe that runs before the latter."""
    trials = sum(arm.trials for arm in technical.arms) + sum(len(case.trials) for case in technical.triggers.cases)
    trials += sum(len(case.trials) for older in technical.triggers.against for case in older.cases)
    if technical.triggers.state == "measured":
        trials += 1
    return trials + len(technical.confirming_trials)
