"""The forms of a run's first questions, which are known before any trial has ended."""

from itertools import cycle, islice

from skill_eval.core.question import Question
from skill_eval.core.suite import Suite
from skill_eval.judge.blinding import Blinding
from skill_eval.judge.prompt import blank_question
from skill_eval.judge.rubrics import rubrics
from skill_eval.judge.votes import ROWS_PER_CALL


def likely_questions(suite: Suite, count: int) -> list[Question]:
    """That many questions with empty prompts, for the first case that is judged. A wrong guess changes no grade."""
    for case in suite.cases:
        if checks := rubrics(suite.rows_for(case)):
            views = Blinding.of(suite.subject, case).by_view(checks)
            questions = [blank_question(list(rows.values())[:ROWS_PER_CALL]) for _, rows in views]
            return list(islice(cycle(questions), count))
    return []
