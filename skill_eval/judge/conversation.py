"""The user's messages and the agent's replies, as the judge is shown them."""

from itertools import zip_longest

from skill_eval.core.work import Work
from skill_eval.judge.blinding import Blinding

ABOUT_ONE_TURN = (
    "Grade only the assistant's response to the user's last message, which is the output. What came earlier is shown "
    "for context, and the changed files are as they stood after that response. The conversation may have gone on."
)


def conversation_parts(work: Work, blinding: Blinding) -> list[tuple[str, str, str]]:
    """Each message with its reply. Where one turn is graded, those before it are tagged as earlier."""
    conversation = blinding.case.conversation
    # A simulated user may repeat what the agent said about its skill.
    prompts = [*conversation.prompts, *map(blinding.text, work.played_prompts)]
    replies = [blinding.text(reply).strip() for reply in work.replies]
    if work.turn:
        prompts = prompts[: work.turn]
    elif not conversation.user:
        replies = replies[: len(prompts)]
    parts = []
    for turn, (prompt, reply) in enumerate(zip_longest(prompts, replies), start=1):
        is_earlier = work.turn is not None and turn < work.turn
        if prompt is not None:
            tag = "task" if turn <= len(conversation.prompts) else "user_message"
            parts.append(("earlier_message" if is_earlier else tag, "", prompt))
        if reply or not is_earlier:
            parts.append(("earlier_reply" if is_earlier else "output", "", reply or "(no reply)"))
    return parts
