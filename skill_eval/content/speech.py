"""Everything that the agent said to the user: its replies, and what it said on the way to them."""

from typing import NamedTuple

from skill_eval.core.transcript import Said, Transcript

ANSWER = "the answer"


class Passage(NamedTuple):
    """One thing that the agent said: a reply, or a block of text on the way to one."""

    text: str
    place: str
    """Where a reader finds it, such as "the answer"."""
    turn: int
    """The index of the prompt that it follows."""
    calls_before: int
    """How many tool calls the agent had made when it said this."""


def passages(transcript: Transcript) -> list[Passage]:
    """The agent's speech in order. A reply that came in several blocks is one passage."""
    found: list[Passage] = []
    blocks: list[str] = []
    turn = calls = 0

    def keep_blocks(reply: str = "") -> None:
        place = f"what the agent said after tool call {calls}" if calls else "what the agent said at the start"
        found.extend(Passage(block, place, turn, calls) for block in blocks if block.strip() not in reply)
        blocks.clear()

    def keep_reply() -> None:
        is_answer = bool(transcript.answer) and turn == len(transcript.replies) - 1
        keep_blocks(transcript.replies[turn])
        found.append(Passage(transcript.replies[turn], ANSWER if is_answer else f"reply {turn + 1}", turn, calls))

    # The answer closes the transcript. Every earlier reply is recognised by its text.
    earlier = _last_turn_index(transcript)
    for step in transcript.steps:
        if not isinstance(step, Said):
            keep_blocks()
            calls += 1
            continue
        blocks.append(step.text)
        while turn < earlier and _ends_with(blocks, transcript.replies[turn]):
            keep_reply()
            turn += 1
    while turn < len(transcript.replies):
        keep_reply()
        turn += 1
    keep_blocks()
    return found


def last_turn(transcript: Transcript) -> list[Passage]:
    """What the agent said after the last prompt that it was given."""
    turn = _last_turn_index(transcript)
    return [passage for passage in passages(transcript) if passage.turn == turn]


def _last_turn_index(transcript: Transcript) -> int:
    """The index of the last prompt that the agent was given, which is also the number of earlier replies."""
    if transcript.answer:
        return len(transcript.replies) - 1
    return len(transcript.replies)


def _ends_with(blocks: list[str], reply: str) -> bool:
    """Whether the blocks so far complete this reply, white space aside."""
    own = "".join(block for block in blocks if block in reply)
    return "".join(own.split()).endswith("".join(reply.split()))
