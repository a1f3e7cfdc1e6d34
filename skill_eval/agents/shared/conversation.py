"""The order of a trial's turns."""

from collections.abc import Awaitable, Callable

from skill_eval.agents.shared.played_user import PlayedUser
from skill_eval.core.trial import Trial


async def converse(
    trial: Trial,
    user: PlayedUser | None,
    take_turn: Callable[[str, bool], Awaitable[None]],
    may_go_on: Callable[[], Awaitable[bool]],
    has_ended: Callable[[], bool],
) -> list[str]:
    """Sends the scripted prompts, and then those of the simulated user. Returns notes for the reader.

    `take_turn` is told whether its prompt is the first. `may_go_on` is asked before each of the others.
    """
    for number, prompt in enumerate(trial.prompts):
        if number and not await may_go_on():
            return []
        if user:
            user.begin_turn(trial.user_prompts[number])
        await take_turn(prompt, not number)
    while user and not has_ended():
        if not user.has_messages_left:
            return [user.note_on_limit]
        message = await user.next_message()
        if message is None or not await may_go_on():
            break
        user.send(message)
        # Where prompts may call a skill, a message that starts with a slash would be taken for a command.
        await take_turn(f" {message}" if message.startswith("/") else message, False)
    return []
