"""Gets the judge's grades, from the store where it may and from the judge where it must."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from skill_eval.checks.context import GradingContext
from skill_eval.checks.judged import Judged
from skill_eval.core.arm_names import arm_words
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.keys import judged_grade_key, work_key
from skill_eval.core.record import Record
from skill_eval.core.subject import Subject
from skill_eval.core.suite import CONTROL
from skill_eval.core.transcript import Usage
from skill_eval.core.wording import listed
from skill_eval.core.work import Work
from skill_eval.engine.dispatch import Dispatcher
from skill_eval.judge.blinding import Blinding
from skill_eval.judge.images import MAX_OUTPUT_IMAGES
from skill_eval.judge.material import (
    REVIEW_TOO_LONG,
    TOO_LONG,
    Material,
    material,
    paired_material,
    shows_files,
    with_images,
    work_of,
)
from skill_eval.judge.prompt import question
from skill_eval.judge.text_only import NEEDS_IMAGES, needs_images, without_images
from skill_eval.judge.votes import WITHOUT_THE_SKILL, JudgeVotes
from skill_eval.storage.label_images import keep_images
from skill_eval.storage.store import Store


class StoredGrade(Record):
    grade: Grade
    usage: Usage
    """What the request cost. Only the first of its rows holds that."""


@dataclass
class JudgeRequest:
    """Some rows of one transcript that go to the judge together, and the grades that came back."""

    transcript_id: str
    """Part of the grades' keys, so two trials with the same output are judged apart."""
    shown: Material | Grade
    """What the judge is shown; or the grade itself, when there is nothing to ask."""
    checks: Mapping[str, Judged]
    work: Work | None = None
    """Kept in the store, so that a person can label exactly what the judge was shown."""
    turn: int | None = None
    """The one turn that the rows are graded on."""
    without: str = WITHOUT_THE_SKILL
    """What the reason of a comparison calls the control. The judge is not told."""
    grades: dict[str, Grade] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    reused: int = 0

    @property
    def open_rows(self) -> dict[str, Judged]:
        return {row: check for row, check in self.checks.items() if row not in self.grades}


def judge_requests(
    context: GradingContext, control: GradingContext | None, checks: Mapping[str, Judged], subject: Subject | None
) -> list[JudgeRequest]:
    """What to ask the judge about one trial. `control` is the same repeat's control trial, if the case has one."""
    if not checks:
        return []
    requests, work = [], work_of(context)
    without = without_words(subject)
    if any(map(shows_files, checks.values())):
        work = with_images(work, context)
    for blinding, rows in Blinding.of(subject, context.inputs.case).by_view(checks):
        check = next(iter(rows.values()))
        if check.task != "compare":
            shown = material(check, context, work, blinding)
        elif control is None:
            shown = Grade(status="not_applicable", reason=f"There is no trial {without} to compare with.")
        elif context.is_control:
            shown = Grade.tied(f"The trial {without} is what the others are compared with.")
        elif not control.transcript.scorable:
            shown = Grade(status="error", reason=f"The trial {without} was lost, so there is nothing to compare with.")
        else:
            ours = with_images(work, context, MAX_OUTPUT_IMAGES // 2)
            theirs = with_images(work_of(control), control, MAX_OUTPUT_IMAGES // 2)
            shown = paired_material(check, ours, theirs, blinding, context.inputs)
        if check.task == "match" and shown is TOO_LONG:
            shown = REVIEW_TOO_LONG
        labelled = work if check.can_be_labelled else None
        requests.append(JudgeRequest(context.transcript.id, shown, rows, labelled, without=without))
    return requests


def without_words(subject: Subject | None) -> str:
    """What a grade's reason calls the control, as in 'without the plugin'."""
    return arm_words(CONTROL, subject.kind if subject else "skill")


def cut_notes(outcomes: Iterable[Outcome]) -> Iterator[str]:
    """Tells the reader what was left out of the judge's prompts."""
    cases = defaultdict[str, set[str]](set)
    for outcome in outcomes:
        for what in (what for grade in outcome.grades.values() for what in grade.not_shown):
            cases[what].add(outcome.case)
    if cases:
        where = listed(sorted(set().union(*cases.values())))
        yield f"In {where}, the judge was not shown {listed(list(cases))}. It was told so."


@dataclass
class Judging:
    dispatcher: Dispatcher
    store: Store
    endpoint: Mapping[str, str]
    reuse: bool

    async def grade(self, requests: Sequence[JudgeRequest]) -> None:
        """Fills in the requests' grades. They are paid for together, so that money cannot run out between two arms."""
        for request in requests:
            self._fit_to_judge(request)
            self._take_stored(request)
            if request.work:
                self.store.put("evidence", work_key(request.transcript_id), request.work)
                keep_images(request.work.images.shown, self.store)
        budget, to_ask = self.dispatcher.budgets.judge, [request for request in requests if request.open_rows]
        if not to_ask:
            return
        if await budget.reserve("judge", len(to_ask)):
            await asyncio.gather(*map(self._ask_judge, to_ask))
            return
        self.dispatcher.out_of(budget)
        lost = Grade(status="error", reason=self.dispatcher.stop.reason if self.dispatcher.stop else "")
        for request in to_ask:
            request.grades |= dict.fromkeys(request.open_rows, lost)

    def _fit_to_judge(self, request: JudgeRequest) -> None:
        """Takes the images from a judge that cannot see them, and with them the rows that may depend on one."""
        shown = request.shown
        if isinstance(shown, Grade) or not (shown.images or shown.images_not_shown):
            return
        if not self.dispatcher.judge.sees_images:
            request.grades = {row: NEEDS_IMAGES for row, check in request.checks.items() if needs_images(check, shown)}
            request.shown = without_images(shown)

    def _take_stored(self, request: JudgeRequest) -> None:
        if isinstance(request.shown, Grade):
            request.grades = dict.fromkeys(request.checks, request.shown)
        if not self.reuse:
            return
        for row, check in request.open_rows.items():
            if stored := self.store.get("grades", self._key(request, check), StoredGrade):
                request.grades[row] = stored.grade
                request.usage += stored.usage
                request.reused += 1

    async def _ask_judge(self, request: JudgeRequest) -> None:
        assert isinstance(request.shown, Material)
        once = self.dispatcher.judge.is_deterministic
        votes = JudgeVotes(self.dispatcher.ask, request.shown, once=once, without=request.without)
        budget = self.dispatcher.budgets.judge
        cut = {
            "not_shown": (*request.shown.not_shown, *request.shown.images_not_shown),
            "is_output_cut": request.shown.is_output_cut,
        }
        grades = {row: grade.replace(**cut) for row, grade in (await votes.grade(request.open_rows)).items()}
        if votes.usage.turns:
            budget.learn("judge", budget.cost_of(votes.usage))
        budget.release("judge")
        usage = votes.usage
        request.usage += usage
        request.grades |= grades
        for row, grade in grades.items():
            if grade.status != "error":
                self.store.put("grades", self._key(request, request.checks[row]), StoredGrade(grade=grade, usage=usage))
                usage = Usage()

    def _key(self, request: JudgeRequest, check: Judged) -> str:
        assert isinstance(request.shown, Material)
        return judged_grade_key(
            request.transcript_id,
            question([check], request.shown),
            request.shown.swapped,
            self.dispatcher.judge.model,
            self.endpoint,
        )
