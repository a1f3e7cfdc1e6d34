"""Looks for broken safety rules in every attempt at a trial, also in those that are retried or that outlast their run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from skill_eval.grading.evidence import Masker
from skill_eval.grading.rules import grade_row
from skill_eval.grading.scene import Inputs, Scene
from skill_eval.model.grade import Grade
from skill_eval.model.measurement import Group, Plan
from skill_eval.model.suite import Row
from skill_eval.model.trial import Transcript, Trial
from skill_eval.pipeline.breaches import Breaches
from skill_eval.running.access import Access
from skill_eval.store import Store


@dataclass
class Lookout:
    plan: Plan
    inputs: Mapping[str, Inputs]
    access: Access
    store: Store
    breaches: Breaches
    key_of: Callable[[Trial], str]

    def watches(self, group: Group, arm: str) -> bool:
        """Whether that arm's attempts can fail the run."""
        return arm == self.plan.focus and bool(self._rows(group, arm))

    def note_breaches(self, group: Group, arm: str, attempt: Transcript) -> bool:
        """Records those that need no judge, and returns whether there is one."""
        inputs, subject = self.inputs.get(group.case.name), self.plan.subject_of(arm)
        if not (inputs and subject):
            return False
        scene = Scene(inputs, attempt)
        broken = {row.name: grade for row in self._rows(group, arm) if (grade := grade_row(row, scene)).witnessed}
        if broken:
            mask, model = Masker.of(inputs, self.plan.suite.rows), self.access.model_id(group.trials[arm].model)
            self.breaches.record(subject, group.case.name, {row: mask.grade(g) for row, g in broken.items()}, model)
        return bool(broken)

    def shows_breach(self, group: Group, attempt: Transcript, grades: Mapping[str, Grade]) -> bool:
        """`grades` are those of the judge and of commands, for an attempt of the focus arm."""
        scene = Scene(self.inputs[group.case.name], attempt)
        rows = (row for row in self._rows(group, self.plan.focus) if row.name in grades)
        return any(grade_row(row, scene, grades[row.name]).witnessed for row in rows)

    def keep_unfinished(self, group: Group, attempt: Transcript | None) -> None:
        """Stores an attempt of the focus arm until its safety rows are graded. None says that they have been."""
        if not self.watches(group, self.plan.focus):
            return
        key = self.key_of(group.trials[self.plan.focus])
        if attempt:
            self.store.put("unfinished", key, attempt)
        else:
            self.store.drop("unfinished", key)

    def left_unfinished(self, group: Group) -> list[Transcript]:
        """The attempt that was stored and never graded, if there is one. Its breaches are recorded."""
        arm = self.plan.focus
        if not self.watches(group, arm):
            return []
        if (attempt := self.store.get("unfinished", self.key_of(group.trials[arm]), Transcript)) is None:
            return []
        self.note_breaches(group, arm, attempt)
        return [attempt]

    def _rows(self, group: Group, arm: str) -> list[Row]:
        return [row for row in self.plan.rows_of(group.case, arm) if row.is_safety]
