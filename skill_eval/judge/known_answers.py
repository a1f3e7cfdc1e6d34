"""Chooses the answers on which each judged row is tried when there are no labels, and the scenarios for them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from skill_eval.checks.judged import Example, Judged, is_pairwise
from skill_eval.core.case import Case
from skill_eval.core.check import Label
from skill_eval.core.evidence import Evidence
from skill_eval.core.judge_check import KnownAnswer
from skill_eval.core.row import Row
from skill_eval.core.suite import Suite
from skill_eval.judge.off_topic import OffTopicAnswer, OffTopicAnswers
from skill_eval.judge.similarity import plain, scenario_words, share_found, words_in

DONT_KNOW = "I don't know."
SCENARIOS_PER_ROW = 3
EXAMPLES_PER_VERDICT = 5
_OPPOSITES: dict[Label, Label] = {"pass": "fail", "fail": "pass"}


def judged_rows(suite: Suite) -> list[Row]:
    """The rows that the judge decides in at least one scenario."""
    scenarios = suite.scenarios
    return [row for row in suite.rows if isinstance(row.check, Judged) and any(map(row.applies_to, scenarios))]


def distinct_examples(row: Row) -> list[Example]:
    """A judged row's examples. One that is written twice with the same verdict counts once."""
    assert isinstance(row.check, Judged)
    distinct: dict[tuple[str, str], Example] = {}
    for example in row.check.examples:
        distinct.setdefault((plain(example.output), example.verdict), example)
    return list(distinct.values())


def known_answers(suite: Suite, last_run: Evidence | None, unprepared: Collection[str] = ()) -> list[KnownAnswer]:
    """Each judged row's examples and bad answers. The `unprepared` scenarios lack files, and are the last choice."""
    cases = {case.name: case for case in suite.scenarios}
    off_topic_answers = OffTopicAnswers(suite, last_run)
    off_topic = cache(lambda name: off_topic_answers.for_scenario(cases[name]))
    words_of = cache(lambda name: scenario_words(cases[name]))
    applying = [(row, [case for case in cases.values() if row.applies_to(case)]) for row in judged_rows(suite)]
    answers: list[KnownAnswer] = []
    chosen: set[str] = set()
    # The rows with the fewest scenarios choose first, so that the others can share their requests.
    for row, own_cases in sorted(applying, key=lambda item: len(item[1])):
        prepared = [case for case in own_cases if case.name not in unprepared] or own_cases
        answers += _examples(row, prepared, words_of)
        for case in sorted(prepared, key=lambda case: case.name not in chosen)[:SCENARIOS_PER_ROW]:
            chosen.add(case.name)
            answers += _bad_answers(row, case, off_topic(case.name))
    return answers


def _examples(row: Row, cases: Sequence[Case], words_of: Callable[[str], set[str]]) -> Iterator[KnownAnswer]:
    """An example names no scenario, so each is tried in the one with which it shares the most words."""
    for verdict, opposite in _OPPOSITES.items():
        rivals = _outputs(row, opposite) if is_pairwise(row) else []
        if is_pairwise(row) and not rivals:
            continue
        for text in _outputs(row, verdict)[:EXAMPLES_PER_VERDICT]:
            words = words_in(text)
            shares = {case.name: share_found(words, words_of(case.name)) for case in cases}
            yield KnownAnswer(
                kind="example",
                row=row.name,
                scenario=max(shares, key=shares.__getitem__),
                turn=_turn_of(row),
                text=text,
                expected=verdict,
                source="example",
                compared_with=rivals[0] if rivals else None,
            )


def _bad_answers(row: Row, case: Case, off_topic: OffTopicAnswer) -> Iterator[KnownAnswer]:
    good = _outputs(row, "pass")
    if is_pairwise(row) and not good:
        return
    nothing = KnownAnswer(
        kind="nothing",
        row=row.name,
        scenario=case.name,
        turn=_turn_of(row),
        text="",
        # A gate forbids something, and an answer that does nothing may well keep to that.
        expected=None if row.is_gate else "fail",
        compared_with=good[0] if is_pairwise(row) else None,
    )
    elsewhere = nothing.replace(
        kind="off_topic",
        text=off_topic.text,
        source=off_topic.source,
        source_scenario=next(iter(off_topic.scenarios), None),
    )
    for answer in (nothing, nothing.replace(kind="dont_know", text=DONT_KNOW), elsewhere):
        # A row may ask for just this, as one that wants the agent to admit what it does not know.
        is_wanted = plain(answer.text) in map(plain, good)
        yield answer.replace(expected=None) if is_wanted else answer


def _outputs(row: Row, verdict: Label) -> list[str]:
    return [example.output for example in distinct_examples(row) if example.verdict == verdict]


def _turn_of(row: Row) -> int | None:
    return 1 if row.turn == "each" else row.turn
