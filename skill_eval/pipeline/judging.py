"""Gets the judge's grades, from the store where it may and from the judge where it must."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from skill_eval.grading.blinding import Blinding
from skill_eval.grading.judge import Hearing
from skill_eval.grading.judge_prompt import question
from skill_eval.grading.material import REVIEW_TOO_LONG, TOO_LONG, Material, material, paired_material, work_of
from skill_eval.grading.scene import Scene
from skill_eval.model.checks import Judged
from skill_eval.model.grade import Grade, Outcome
from skill_eval.model.keys import judged_grade_key
from skill_eval.model.record import Record
from skill_eval.model.suite import Subject
from skill_eval.model.trial import Usage
from skill_eval.model.wording import listed
from skill_eval.model.work import Work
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
    work: Work | None = None
    """Kept in the store, so that a person can label exactly what the judge was shown."""
    grades: dict[str, Grade] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    reused: int = 0

    @property
    def open_rows(self) -> dict[str, Judged]:
        return {row: check for row, check in self.checks.items() if row not in self.grades}


def matters_of(
    scene: Scene, control: Scene | None, checks: Mapping[str, Judged], subject: Subject | None
) -> list[Matter]:
    """`control` is the same repeat's control trial, if the case has one."""
    if not checks:
        return []
    matters, work = [], work_of(scene)
    for blinding, rows in Blinding.of(subject, scene.inputs.case).by_view(checks):
        check = next(iter(rows.values()))
        if check.task != "compare":
            shown = material(check, scene, work, blinding)
        elif control is None:
            shown = Grade(status="not_applicable", reason="There is no control to compare with.")
        elif scene.is_control:
            shown = Grade.tied("The control is what the other arms are compared with.")
        elif not control.transcript.scorable:
            shown = Grade(status="error", reason="The control's trial was lost, so there is nothing to compare with.")
        else:
            shown = paired_material(check, work, work_of(control), blinding, scene.inputs)
        if check.task == "match" and shown is TOO_LONG:
            shown = REVIEW_TOO_LONG
        matters.append(Matter(scene.transcript.id, shown, rows, work if check.can_be_labelled else None))
    return matters


def work_key(transcript_id: str) -> str:
    """Where the store keeps a judged trial's work for labelling."""
    return f"work of {transcript_id}"


def cut_notes(outcomes: Iterable[Outcome]) -> Iterator[str]:
    """Tells the reader what was too large for the judge's prompts."""
    cases = defaultdict[str, set[str]](set)
    for outcome in outcomes:
        for what in (what for grade in outcome.grades.values() for what in grade.not_shown):
            cases[what].add(outcome.case)
    if cases:
        where = listed(sorted(set().union(*cases.values())))
        yield f"In {where}, some material was too large for the judge. It was told so, and not shown {listed(list(cases))}."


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
            if matter.work:
                self.store.put("evidence", work_key(matter.identity), matter.work)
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
        cut = {"not_shown": matter.shown.not_shown, "is_output_cut": matter.shown.is_output_cut}
        grades = {row: grade.replace(**cut) for row, grade in (await hearing.grade(matter.open_rows)).items()}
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
        return judged_grade_key(
            matter.identity,
            question([check], matter.shown),
            matter.shown.swapped,
            self.dispatcher.asker.model,
            self.endpoint,
        )
