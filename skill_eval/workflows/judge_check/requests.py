"""The requests that a run would make about each known answer, with equal ones sent only once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from skill_eval.checks.context import GradingContext
from skill_eval.checks.grading import grade_row
from skill_eval.checks.judged import Judged
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade
from skill_eval.core.judge_check import KnownAnswer
from skill_eval.core.record import digest
from skill_eval.core.row import Row
from skill_eval.core.suite import Suite
from skill_eval.engine.judging import JudgeRequest
from skill_eval.engine.trial_requests import trial_requests
from skill_eval.judge.made_up_trials import answering_trial
from skill_eval.judge.similarity import plain

TRANSCRIPT_ID = "judge check"
"""The same for every made-up trial, so that a stored grade is found by what the judge was asked."""


class SharedRequests:
    """The distinct requests of one check."""

    def __init__(self) -> None:
        self._by_content: dict[str, JudgeRequest] = {}

    @property
    def all(self) -> list[JudgeRequest]:
        return list(self._by_content.values())

    def add(self, request: JudgeRequest) -> JudgeRequest:
        """The request that will get the grades: this one, or an equal one that was added before."""
        key = digest(repr(request.shown), repr(request.checks), request.turn)
        # It has no work, since made-up answers are not kept for labelling.
        return self._by_content.setdefault(key, replace(request, transcript_id=TRANSCRIPT_ID, work=None))


@dataclass(frozen=True)
class AskedAnswer:
    """A known answer, as a trial and as the request about it."""

    answer: KnownAnswer
    row: Row
    context: GradingContext
    request: JudgeRequest

    def grade(self) -> Grade:
        """The grade that a run would give, once the request has been sent."""
        judged = self.request.grades[self.row.name]
        if judged.status == "error":
            return judged
        return grade_row(self.row.replace(turn=self.answer.turn), self.context, judged)


def ask_about(
    answers: Iterable[KnownAnswer], suite: Suite, inputs: Mapping[str, Inputs], shared: SharedRequests
) -> list[AskedAnswer]:
    """Adds a request for each answer. It has the other rows that a run would put beside the answer's own."""
    rows = {row.name: row for row in suite.rows}
    by_trial: dict[object, tuple[GradingContext, list[JudgeRequest]]] = {}
    asked = []
    for answer in answers:
        row = rows[answer.row]
        assert isinstance(row.check, Judged)
        trial = (answer.scenario, answer.turn, answer.kind, answer.text, answer.compared_with, row.check.file)
        if trial not in by_trial:
            by_trial[trial] = _trial_and_requests(answer, row.check, suite, inputs[answer.scenario])
        context, requests = by_trial[trial]
        request = next(each for each in requests if row.name in each.checks and each.turn == answer.turn)
        asked.append(AskedAnswer(answer, row, context, shared.add(request)))
    return asked


def _trial_and_requests(
    answer: KnownAnswer, check: Judged, suite: Suite, inputs: Inputs
) -> tuple[GradingContext, list[JudgeRequest]]:
    context = GradingContext(inputs, answering_trial(inputs.case, check, answer, answer.text))
    control, shown_texts = None, [answer.text]
    if answer.compared_with is not None:
        rival = answering_trial(inputs.case, check, answer, answer.compared_with)
        control = GradingContext(inputs, rival, is_control=True)
        shown_texts.append(answer.compared_with)
    rows = [_without_examples(row, shown_texts) for row in suite.rows_for(inputs.case) if row.covers(answer.turn)]
    return context, trial_requests(rows, context, control, suite.subject)


def _without_examples(row: Row, texts: Sequence[str]) -> Row:
    """The row without any example of these texts. Another row's copy of one would give its verdict away too."""
    if not isinstance(row.check, Judged):
        return row
    hidden = set(map(plain, texts))
    kept = tuple(example for example in row.check.examples if plain(example.output) not in hidden)
    return row.replace(check=row.check.replace(examples=kept))
