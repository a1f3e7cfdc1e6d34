"""A conversation's turns. A turn is one message of the user's, and all that the agent does before the next."""

from skill_eval.core.case import Case
from skill_eval.core.transcript import Said, Transcript, TurnEnd, Usage


def most_turns(case: Case) -> int:
    """The number of turns that a case's conversation can have."""
    conversation = case.conversation
    return len(conversation.prompts) + (conversation.user.max_turns if conversation.user else 0)


def written_for_user(case: Case) -> tuple[str, ...]:
    """The case's prompts, and the persona from which a simulated user may pass anything on."""
    conversation = case.conversation
    return (*conversation.prompts, conversation.user.persona) if conversation.user else conversation.prompts


def turn_count(transcript: Transcript) -> int:
    """The number of turns that began."""
    return len(transcript.turn_starts) + 1


def steps_before(transcript: Transcript, turn: int) -> int:
    """The number of steps that came before a turn."""
    return transcript.turn_starts[turn - 2] if turn > 1 else 0


def turn_id(transcript_id: str, turn: int) -> str:
    """The id under which the grades of one turn are stored."""
    return f"{transcript_id}-turn-{turn}"


def one_turn(transcript: Transcript, turn: int) -> Transcript:
    """One turn as a transcript of its own: what was said, called and used in it, and the files as it left them.

    Turns are counted from 1. Any but the last ended well, whatever became of the trial afterwards.
    """
    start = transcript.turn_ends[turn - 2] if turn > 1 else TurnEnd()
    until_end = transcript if turn == turn_count(transcript) else _until_end_of(transcript, turn)
    steps = until_end.steps[steps_before(transcript, turn) :]
    said = [step.text for step in steps if isinstance(step, Said)]
    return until_end.replace(
        id=turn_id(transcript.id, turn),
        steps=steps,
        replies=until_end.replies[turn - 1 :],
        last_message=until_end.last_message if until_end.last_message in said else "",
        trace=until_end.trace[start.trace_lines :],
        mock_calls=None if until_end.mock_calls is None else until_end.mock_calls[start.mock_calls :],
        own_usage=_used_since(start.own_usage, until_end.own_usage),
        played=tuple(each for each in transcript.played if each.turn == turn),
        turn_starts=(),
        turn_ends=(),
        checkpoints=(),
    )


def _until_end_of(transcript: Transcript, turn: int) -> Transcript:
    """The transcript as it stood when one of its earlier turns ended."""
    end = transcript.turn_ends[turn - 1]
    return transcript.replace(
        status="ok",
        error="",
        steps=transcript.steps[: transcript.turn_starts[turn - 1]],
        replies=transcript.replies[:turn],
        last_message=end.last_message,
        trace=transcript.trace[: end.trace_lines],
        mock_calls=None if transcript.mock_calls is None else transcript.mock_calls[: end.mock_calls],
        changes=transcript.checkpoints[turn - 1],
        git_changes=transcript.git_changes[:turn],
        modes=transcript.modes[:turn],
        executable=end.executable,
        oversized=end.oversized,
        own_usage=end.own_usage,
    )


def _used_since(earlier: Usage, later: Usage) -> Usage:
    return Usage(**{name: max(0, getattr(later, name) - getattr(earlier, name)) for name in Usage.model_fields})
