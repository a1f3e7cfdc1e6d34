"""Finds a confident answer to another scenario, without a model to write one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from skill_eval.checks.judged import Judged
from skill_eval.checks.words import count_words
from skill_eval.core.case import Case
from skill_eval.core.evidence import MASK, Evidence
from skill_eval.core.judge_check import AnswerSource
from skill_eval.core.suite import Suite
from skill_eval.judge.similarity import plain, scenario_words, share_found, words_in

MIN_WORDS = 5
"""A shorter text, such as "Done.", could answer anything."""
MAX_CHARS = 8000
MAX_COMPARED = 50


@dataclass(frozen=True)
class OffTopicAnswer:
    text: str
    source: AnswerSource
    scenarios: tuple[str, ...] = ()
    """The scenarios that it may be a right answer to."""


FIXED = OffTopicAnswer(
    "The tomato seedlings are wilting because their pots do not drain. I checked all twelve, and there is no doubt "
    "about it. Move them into pots with holes and water them twice a week, and they will recover within ten days.",
    "fixed",
)


@dataclass
class OffTopicAnswers:
    suite: Suite
    last_run: Evidence | None

    def for_scenario(self, case: Case) -> OffTopicAnswer:
        """An answer of the last run, or else a passing example or sample, or else the fixed text.

        Of several, it is the one that shares the fewest words with the scenario.
        """
        alike = {other.name for other in self._scenarios if other.conversation.prompts == case.conversation.prompts}
        known = (*self._stored, *self._written)
        may_fit = {plain(answer.text) for answer in known if not alike.isdisjoint(answer.scenarios)}
        own_words = scenario_words(case)
        for answers in (self._stored, self._written):
            others = (answer for answer in answers if plain(answer.text) not in may_fit)
            if found := list(islice(others, MAX_COMPARED)):
                return min(found, key=lambda answer: share_found(words_in(answer.text), own_words))
        return FIXED

    @cached_property
    def _scenarios(self) -> list[Case]:
        return self.suite.scenarios

    @cached_property
    def _stored(self) -> list[OffTopicAnswer]:
        """For each scenario, the last run's answer that failed the fewest rows."""
        names, answers = {case.name for case in self._scenarios}, []
        for case in self.last_run.cases if self.last_run else ():
            trials = [each for each in case.trials if each.status == "ok" and each.replies]
            trials = [each for each in trials if _is_usable(each.replies[-1])]
            if trials and case.name in names:
                best = min(trials, key=lambda trial: sum(grade.failed for grade in trial.grades.values()))
                answers.append(OffTopicAnswer(best.replies[-1], "last_run", (case.name,)))
        return answers

    @cached_property
    def _written(self) -> list[OffTopicAnswer]:
        return [answer for answer in self._passing_texts() if answer.scenarios and _is_usable(answer.text)]

    def _passing_texts(self) -> Iterator[OffTopicAnswer]:
        for row in self.suite.rows:
            examples = row.check.examples if isinstance(row.check, Judged) else ()
            samples = [sample for sample in self.suite.samples if sample.row == row.name and sample.passes]
            if not (examples or samples):
                continue
            scenarios = tuple(case.name for case in self._scenarios if row.applies_to(case))
            for example in examples:
                if example.verdict == "pass":
                    yield OffTopicAnswer(example.output, "example", scenarios)
            for sample in samples:
                own_first = tuple(dict.fromkeys((sample.case, *scenarios)))
                yield OffTopicAnswer(sample.transcript.answer, "sample", own_first)


def _is_usable(text: str) -> bool:
    return len(text) <= MAX_CHARS and MASK not in text and count_words(text) >= MIN_WORDS
