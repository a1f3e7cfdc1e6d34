"""The figures as a reader's questions, each with its answer and, where something is wrong, what to do."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from skill_eval.analysis.scores import Scores
from skill_eval.core.results import Action, Technical
from skill_eval.core.wording import count, listed, percent
from skill_eval.report.findings.base import ANSWERABLE, Point, Reading, finding_of
from skill_eval.report.findings.effects import EffectReading
from skill_eval.report.findings.gates import GateReading
from skill_eval.report.findings.triggers import TriggerReading


def points_of(technical: Technical, scores: Scores) -> list[Point]:
    """In the order in which they claim the headline."""
    gates, effects = GateReading(technical, scores), EffectReading(technical, scores)
    loading, checklist = TriggerReading(technical, scores), ChecklistReading(technical, scores)
    return [
        *gates.gates(safety=True),
        *checklist.gaps(),
        *loading.load_rate(),
        *effects.effects(),
        *gates.threshold(),
        *gates.gates(safety=False),
        *loading.triggers(),
        *effects.since_last_time(),
        *checklist.judge(),
        *checklist.overall(),
        *checklist.faulty_rows(),
    ]


def shared_points(technical: Technical, scores: Scores) -> list[Point]:
    """Those that also apply to a reviewer and to a replay."""
    effects = EffectReading(technical, scores)
    # A reviewer's verdict rests on its thresholds alone.
    movement = [replace(point, verdict="PASS") for point in effects.since_last_time()]
    return [*ChecklistReading(technical, scores).gaps(), *effects.effects(), *movement]


def checklist_score(technical: Technical) -> str:
    """A range, when some grades are Unknown."""
    return " to ".join(map(percent, technical.overall_bounds or [technical.overall_pct]))


class ChecklistReading(Reading):
    def gaps(self) -> Iterator[Point]:
        if gaps := [item for item in self.technical.pending if item.blocking]:
            answer = " ".join(f"{item.what}: {item.why}" for item in gaps[:3])
            yield Point(
                finding_of("UNKNOWN", "Was everything measured?", f"No. {answer}", "incomplete"),
                "INCOMPLETE",
                f"No verdict on {self.name}: the measurement is incomplete.",
                Action(label="Finish the measurement", detail=f"{gaps[0].why} {gaps[0].fix}"),
            )

    def judge(self) -> Iterator[Point]:
        calibration, question = self.technical.calibration, "Can the judge be trusted?"
        command = (
            shlex.join(["skill-eval", "calibrate", self.technical.scope.target or self.name])
            + " --local" * self.technical.scope.local
        )
        if calibration.status == "failed":
            detail = f"Sharpen the rows' pass and fail definitions or choose another --judge-model, then run: {command}"
            yield Point(
                finding_of("WARN", question, f"No. {calibration.note} Its rows are left out of every score.", "failed"),
                "WARN",
                "The judge failed calibration, so only the deterministic rows count.",
                Action(label="Mend the judge", detail=detail),
            )
        elif calibration.status == "passed":
            yield Point(finding_of("PASS", question, calibration.note, "calibrated"))
        elif calibration.status != "not_needed":
            yield Point(finding_of("INFO", question, f"{calibration.note} To check it: {command}", "not calibrated"))

    def overall(self) -> Iterator[Point]:
        technical, floor = self.technical, self.settings.reporting.min_overall_pct
        if not technical.is_complete or self.settings.comparison.noise:
            return
        question = "Does it meet its checklist?"
        trusted = technical.calibration.status != "failed"
        unsure = [
            row
            for row in technical.rows
            if row.awarded is None
            and row.unscored
            and trusted
            and row.criterion not in {g.criterion for g in technical.hard_gates}
        ]
        detail = "Reword the row so that the output alone can settle it, or give it a deterministic check."
        low, high = technical.overall_bounds or (floor, floor)
        if unsure or (technical.overall_pct is None and not technical.triggers.cases):
            names = listed([row.criterion for row in unsure]) or "any row"
            yield Point(
                finding_of("UNKNOWN", question, f"Not known: no trial could be scored on {names}.", "unknown"),
                "WARN",
                f"No trial could be scored on {names}.",
                Action(label=ANSWERABLE, detail=detail),
            )
        elif low < floor <= high:
            answer = f"Not known: it earns {checklist_score(technical)}, as Unknown grades are counted, and {floor:g}% is wanted."
            yield Point(
                finding_of("UNKNOWN", question, answer, "unknown"),
                "WARN",
                f"{self.name} earns {checklist_score(technical)} of its checklist, as Unknown grades are counted.",
                Action(label=ANSWERABLE, detail=detail),
            )
        elif technical.overall_pct is not None and technical.overall_pct < floor:
            losses = sorted(
                (row.awarded - row.max, row.criterion)
                for row in technical.rows
                if row.awarded is not None and row.counts
            )
            worst = [name for loss, name in losses if loss < 0][:3]
            # A safety rule has its own action, which is not to tune the text.
            safety = {gate.criterion for gate in technical.hard_gates if gate.safety}
            first = next((name for name in worst if name not in safety), None)
            score = checklist_score(technical)
            yield Point(
                finding_of(
                    "WARN",
                    question,
                    f"It earns {score} of the points, under the {floor:g}% wanted. Most were lost on {listed(worst)}.",
                    score,
                ),
                "WARN",
                f"{self.name} earns only {score} of its checklist.",
                Action(label=f"Tune the {self.noun}'s text", detail=f"Start with '{first}'.{self.show(first)}")
                if first
                else None,
            )

    def faulty_rows(self) -> Iterator[Point]:
        rows = [row.name for row in self.scores.rows if self.scores.never_passed(row)]
        if rows and self.technical.is_complete:
            answer = f"No arm ever passed {listed(rows)}. That is probably a fault in the set, not in the {self.noun}."
            action = Action(
                label=f"Check the row '{rows[0]}'",
                detail=f"Read a transcript and see whether any answer could pass it.{self.show(rows[0])}",
            )
            yield Point(finding_of("WARN", "Can every row be passed?", answer, count(len(rows), "row")), action=action)
        graded = (grade for outcomes in self.scores.by_arm.values() for o in outcomes for grade in o.grades.values())
        if differing := [grade.disagreement for grade in graded if grade.disagreement]:
            answer = f"They disagreed in {count(len(differing), 'trial')}; the parser decides. {differing[0]}"
            yield Point(
                finding_of("INFO", "Do the link parser and the judge agree?", answer, count(len(differing), "dispute"))
            )
