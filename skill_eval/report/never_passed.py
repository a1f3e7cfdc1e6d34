"""What to make of a row that no trial passed: it may be at fault, or only hard."""

from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.analysis.movement import has_judge_changed
from skill_eval.core.history import HistoryLine
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Results
from skill_eval.core.row import Row
from skill_eval.judge.rubrics import rubrics


@dataclass(frozen=True)
class NeverPassed:
    """All that is known about a run's rows, besides its ordinary trials."""

    measurement: Measurement
    is_whole: bool
    """Whether the run is complete and its arms can be compared."""
    baseline: Results | None
    history: Sequence[HistoryLine]

    def is_explained(self, row: Row) -> bool:
        """Whether the run had no fair try at the row, or another finding answers for it."""
        plan, confirming = self.measurement.plan, self.measurement.confirming.outcomes
        if plan.settings.comparison.noise or row.is_gate or not self.is_whole:
            return True
        if any(obstacle.blocking or obstacle.foreseen for obstacle in self.measurement.obstacles):
            return True
        ran = {case.name for case in plan.scenarios}
        if any(case.name not in ran and row.applies_to(case) for case in plan.suite.scenarios):
            return True
        return any(row.name in outcome.grades and outcome.grades[row.name].value for outcome in confirming)

    def passed_by(self, row: Row) -> str:
        """What shows that the row can be passed, such as 'its passing sample'; empty if nothing does."""
        suite = self.measurement.plan.suite
        if any(sample.row == row.name and sample.passes for sample in suite.samples):
            return "its passing sample"
        lines = (line for line in self.history if self._speaks_for(row, line.comparable.get("judge")))
        sets = [line.comparable.get("set") for line in lines if line.rows.get(row.name, (None,))[0]]
        if self.baseline and self._speaks_for(row, self.baseline.technical.scope.judge_model):
            saved, set_digest = self.baseline.technical.rows, self.baseline.technical.scope.set_digest
            for each in (each for each in saved if each.criterion == row.name):
                if each.passed_by and set_digest == suite.digest:
                    return each.passed_by  # what showed it may be gone, such as an older version's arm
                sets += [set_digest] if any(each.arms.values()) else []
        if not sets:
            return ""
        return "an earlier run" if suite.digest in sets else "a run before the set was edited"

    def _speaks_for(self, row: Row, judge: str | None) -> bool:
        """Whether a pass under that judge shows that the row can be passed under this run's."""
        agent, now = self.measurement.plan.agent.name, self.measurement.judge_model
        return not (rubrics([row]) and has_judge_changed(agent, judge, now))
