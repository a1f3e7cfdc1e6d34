"""Transcripts of trials that never ran, in which the agent gave a known answer and used no tool."""

from collections.abc import Sequence
from itertools import accumulate

from skill_eval.checks.judged import Judged
from skill_eval.checks.sources import source_name
from skill_eval.core.case import Case
from skill_eval.core.judge_check import KnownAnswer
from skill_eval.core.transcript import Played, Said, Transcript, TurnEnd

GO_ON = "Go on."
"""Stands for a simulated user's message, where a row grades a turn after the scripted ones."""


def silent_trial(case: Case) -> Transcript:
    """The trial of an agent that does nothing."""
    return _trial(case, [""] * len(case.conversation.prompts))


def answering_trial(case: Case, check: Judged, answer: KnownAnswer, text: str) -> Transcript:
    """A trial that gives this text in the turn that is graded, and writes it into the file that the check reads.

    A bad answer is given in every turn. Before an example the replies are empty, as they are before a label.
    """
    turns = answer.turn or len(case.conversation.prompts)
    earlier = "" if answer.kind == "example" else text
    trial = _trial(case, [*[earlier] * (turns - 1), text])
    if check.file and text:
        return trial.replace(changes={source_name(check): text.encode()})
    return trial


def _trial(case: Case, replies: Sequence[str]) -> Transcript:
    earlier = replies[:-1]
    unscripted = range(len(case.conversation.prompts) + 1, len(replies) + 1)
    return Transcript(
        status="ok",
        steps=tuple(Said(text=reply) for reply in replies if reply),
        replies=tuple(replies),
        last_message=replies[-1],
        turn_starts=tuple(accumulate(1 if reply else 0 for reply in earlier)),
        turn_ends=tuple(TurnEnd(last_message=reply) for reply in earlier),
        checkpoints=({},) * len(earlier),
        played=tuple(Played(turn=turn, text=GO_ON) for turn in unscripted),
        mock_calls=() if case.environment.mocks else None,
    )
