"""Looks for broken safety rules in every attempt at a trial, also in those that are retried or that outlast their run."""

from collections.abc import Mapping
from dataclasses import dataclass

from skill_eval.agents.protocol import Connection
from skill_eval.checks.context import GradingContext
from skill_eval.checks.grading import grade_row
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade
from skill_eval.core.plan import Group, Plan
from skill_eval.core.row import Row
from skill_eval.core.transcript import Transcript
from skill_eval.engine.masking import Masker
from skill_eval.engine.stored_trials import StoredTrials
from skill_eval.storage.breaches import Breaches


@dataclass
class BreachMonitor:
    plan: Plan
    inputs: Mapping[str, Inputs]
    connection: Connection
    stored: StoredTrials
    breaches: Breaches

    def watches(self, group: Group, arm: str) -> bool:
        """Whether that arm's attempts can fail the run."""
        return arm == self.plan.focus and arm in group.trials and bool(self._rows(group, arm))

    def note_breaches(self, group: Group, arm: str, attempt: Transcript) -> bool:
        """Records the breaches that need no judge, and returns whether there is one."""
        inputs, subject = self.inputs.get(group.case.name), self.plan.subject_of(arm)
        if not (inputs and subject):
            return False
        context = GradingContext(inputs, attempt, tool_names=self.plan.agent.tool_names, arm=arm)
        broken = {row.name: grade for row in self._rows(group, arm) if (grade := grade_row(row, context)).witnessed}
        if broken:
            mask, model = Masker.of(inputs, self.plan.suite.rows), self.connection.model_id(group.trials[arm].model)
            self.breaches.record(subject, group.case.name, {row: mask.grade(g) for row, g in broken.items()}, model)
        return bool(broken)

    def shows_breach(self, group: Group, attempt: Transcript, grades: Mapping[str, Grade]) -> bool:
        """Whether the judge's or a command's `grades` show that this attempt of the arm under test broke a safety rule."""
        context = GradingContext(self.inputs[group.case.name], attempt, arm=self.plan.focus)
        rows = (row for row in self._rows(group, self.plan.focus) if row.name in grades)
        return any(grade_row(row, context, grades[row.name]).witnessed for row in rows)

    def keep_unfinished(self, group: Group, attempt: Transcript | None) -> None:
        """Stores an attempt of the focus arm until its safety rows are graded. None says that they have been."""
        if not self.watches(group, self.plan.focus):
            return
        trial = group.trials[self.plan.focus]
        if attempt:
            self.stored.put(trial, attempt, "unfinished")
        else:
            self.stored.drop(trial, "unfinished")

    def left_unfinished(self, group: Group) -> list[Transcript]:
        """The attempt that was stored and never graded, if there is one. Its breaches are recorded."""
        arm = self.plan.focus
        if not self.watches(group, arm):
            return []
        if (attempt := self.stored.get(group.trials[arm], "unfinished")) is None:
            return []
        self.note_breaches(group, arm, attempt)
        return [attempt]

    def _rows(self, group: Group, arm: str) -> list[Row]:
        return [row for row in self.plan.rows_of(group.case, arm) if row.is_safety]
