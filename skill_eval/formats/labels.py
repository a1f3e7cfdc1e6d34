"""Parses calibration.jsonl: outputs with known verdicts, one to a line."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.checks.judged import Judged
from skill_eval.core.case import Case
from skill_eval.core.errors import suggest
from skill_eval.core.row import Row
from skill_eval.core.work import LabelledOutput
from skill_eval.formats.parsing import Notes, parse_json, read_text

LABELS_FILE = "calibration.jsonl"


def parse_labels(path: Path, cases: Sequence[Case], rows: Sequence[Row], notes: Notes) -> dict[int, LabelledOutput]:
    """The file's labels, by line number. A label whose row or scenario is gone is skipped with a warning."""
    scenarios = {case.name.casefold(): case.name for case in cases if case.is_scenario}
    judged = {
        row.name.casefold(): row.name for row in rows if isinstance(row.check, Judged) and row.check.can_be_labelled
    }
    labels, turns = {}, {row.name: row.turn for row in rows}
    for number, line in enumerate((read_text(path, notes) or "").split("\n"), start=1):
        document = parse_json(path, line, notes, number) if line.strip() else None
        label = document.validate(LabelledOutput, document.data) if document else None
        if label is None:
            continue
        scenario, row = scenarios.get(label.scenario.casefold()), judged.get(label.row.casefold())
        if scenario is None:
            hint = suggest(label.scenario, scenarios.values())
            notes.warn(path, number, f"skipped: there is no scenario '{label.scenario}'. {hint}")
        elif row is None:
            hint = suggest(label.row, judged.values())
            notes.warn(path, number, f"skipped: there is no judged row '{label.row}'. {hint}")
        else:
            labels[number] = _with_turn(label.replace(scenario=scenario, row=row), turns[row])
    return labels


def _with_turn(label: LabelledOutput, turn: int | str | None) -> LabelledOutput:
    """The label with the turn that its row grades. Earlier replies that it leaves out are empty."""
    if turn is None:
        return label.replace(turn=None)
    number = turn if isinstance(turn, int) else label.turn or len(label.earlier_replies) + 1
    return label.replace(turn=number, earlier_replies=(*label.earlier_replies, *[""] * number)[: number - 1])
