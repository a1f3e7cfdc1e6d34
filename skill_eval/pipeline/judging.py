"""Gets the judge's grades, from the store where it may and from the judge where it must."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field

from skill_eval.grading.judge import Hearing
from skill_eval.grading.judge_prompt import INSTRUCTIONS
from skill_eval.grading.material import Material, material, paired_material
from skill_eval.grading.scene import Scene
from skill_eval.model.checks import Judged
from skill_eval.model.grade import Grade
from skill_eval.model.record import Record, digest
from skill_eval.model.trial import Usage
from skill_eval.pipeline.dispatch import Dispatcher
from skill_eval.store import Store


class StoredGrade(Record):
    grade: Grade
    usage: Usage
    """What the hearing cost, on the first of its rows."""


@dataclass
class Matter:
    """One outcome that is put before the judge, and what came back."""

    identity: str
    """The transcript's id. Two trials with the same output are still judged apart."""
    shown: Material | Grade
    """A grade, when there is nothing to ask."""
    checks: Mapping[str, Judged]
    grades: dict[str, Grade] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    reused: int = 0

    @property
    def open_rows(self) -> dict[str, Judged]:
        return {row: check for row, check in self.checks.items() if row not in self.grades}


def by_view(checks: Mapping[str, Judged]) -> list[dict[str, Judged]]:
    views: dict[object, dict[str, Judged]] = {}
    for row, check in checks.items():
        views.setdefault(check.view, {})[row] = check
    return list(views.values())


def matters_of(scene: Scene, control: Scene | None, checks: Mapping[str, Judged], names: Sequence[str]) -> list[Matter]:
    """`control` is the same repeat's control trial, if the case has one."""
    matters = []
    for rows in by_view(checks):
        check = next(iter(rows.values()))
        shown = _against(scene, control, names) if check.task == "compare" else material(check, scene, names)
        matters.append(Matter(scene.transcript.id, shown, rows))
    return matters


def _against(scene: Scene, control: Scene | None, names: Sequence[str]) -> Material | Grade:
    if control is None:
        return Grade(status="not_applicable", reason="There is no control to compare with.")
    if scene.is_control:
        return Grade.tied("The control is what the other arms are compared with.")
    if not control.transcript.scorable:
        return Grade(status="error", reason="The control's trial was lost, so there is nothing to compare with.")
    return paired_material(scene, control, names)


@dataclass
class Judging:
    dispatcher: Dispatcher
    store: Store
    endpoint: Mapping[str, str]
    reuse: bool

    async def settle(self, matters: Sequence[Matter]) -> None:
        """The matters are paid for together, so that a budget cannot run out between one arm and the next."""
        for matter in matters:
            self._recall(matter)
        budget, unheard = self.dispatcher.budget, [matter for matter in matters if matter.open_rows]
        if not unheard:
            return
        if await budget.reserve("judge", len(unheard)):
            await asyncio.gather(*map(self._hear, unheard))
            return
        self.dispatcher.out_of_money()
        lost = Grade(status="error", reason=self.dispatcher.stop.reason if self.dispatcher.stop else "")
        for matter in unheard:
            matter.grades |= dict.fromkeys(matter.open_rows, lost)

    def _recall(self, matter: Matter) -> None:
        if isinstance(matter.shown, Grade):
            matter.grades = dict.fromkeys(matter.checks, matter.shown)
        for row, check in matter.open_rows.items() if self.reuse else ():
            if stored := self.store.get("grades", self._key(matter, check), StoredGrade):
                matter.grades[row] = stored.grade
                matter.usage += stored.usage
                matter.reused += 1

    async def _hear(self, matter: Matter) -> None:
        assert isinstance(matter.shown, Material)
        hearing = Hearing(self.dispatcher.ask, matter.shown, once=self.dispatcher.asker.is_deterministic)
        budget = self.dispatcher.budget
        grades = await hearing.grade(matter.open_rows)
        if hearing.usage.turns:
            budget.learn("judge", hearing.usage.cost_usd)
        budget.release("judge")
        usage = hearing.usage
        matter.usage += usage
        matter.grades |= grades
        for row, grade in grades.items():
            if grade.status != "error":
                self.store.put("grades", self._key(matter, matter.checks[row]), StoredGrade(grade=grade, usage=usage))
                usage = Usage()

    def _key(self, matter: Matter, check: Judged) -> str:
        assert isinstance(matter.shown, Material)
        return digest(
            matter.identity,
            astuple(matter.shown),
            check,
            INSTRUCTIONS[check.task],
            self.dispatcher.asker.model,
            self.endpoint,
        )
