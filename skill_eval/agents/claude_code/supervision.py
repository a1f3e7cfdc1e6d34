"""Watches over a running Claude Code: what it loaded, its time limit, and how it ended."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeSDKClient

from skill_eval.agents.claude_code.effort import why_not_applied
from skill_eval.agents.claude_code.inspection import (
    built_in_skills,
    dropped_descriptions,
    is_offered,
    problems_at_start,
    why_shadowed,
    why_unlisted,
)
from skill_eval.agents.claude_code.managed_settings import ManagedSettings
from skill_eval.agents.claude_code.options import allowed_rules
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.system.processes import kill_tree

INTERRUPT_GRACE_S = 3
UPDATE_EVERY_S = 0.25


async def inspect_start(client: ClaudeSDKClient, workspace: Path, recorder: Recorder) -> tuple[str, ...]:
    """Ends the recorder's trial if Claude Code did not start as it was told to. Returns notes for the reader."""
    trial, server = recorder.trial, await client.get_server_info() or {}
    # The public get_context_usage() counts tokens through the API. This form of it makes no request.
    channel: Any = client._query
    context = await channel._send_control_request({"subtype": "get_context_usage", "detail": "summary"})
    if problems := list(problems_at_start(trial, workspace, server, context)):
        recorder.end("contaminated", "; ".join(problems))
    settings = await channel._send_control_request({"subtype": "get_settings"})
    if why_not := why_not_applied(trial, settings):
        recorder.end("fatal", why_not)
    managed = recorder.managed = ManagedSettings.of(settings)
    if problems := list(managed.problems(trial, allowed_rules(trial))):
        recorder.end("managed", "; ".join(problems))
    if trial.skills:
        recorder.offered = is_offered(trial, workspace, context)
        recorder.dropped_descriptions = dropped_descriptions(trial, workspace, context)
        recorder.built_in_skills = built_in_skills(context)
        if not recorder.offered and (why := why_shadowed(trial, context)):
            recorder.end("bad_prompt" if trial.stop_when_fired else "fatal", why)
        elif trial.stop_when_fired and not recorder.offered:
            recorder.end("bad_prompt", "Claude Code does not offer the skill to the model, so it cannot fire.")
        elif not trial.slash_command and (why := why_unlisted(trial, workspace, context)):
            recorder.end("unlisted", why)
    return tuple(managed.notes(context))


async def wait_within_limit(
    conversation: "asyncio.Task[Any]",
    halt: asyncio.Event,
    recorder: Recorder,
    other_waits_s: Callable[[], float] = lambda: 0,
    on_tick: Callable[[], None] = lambda: None,
) -> None:
    """Waits for the conversation, a halt or the deadline. Claude Code's own limit does not cover a stalled stream."""
    halted = asyncio.create_task(halt.wait())
    limit_s = recorder.trial.timeout_s
    deadline = time.monotonic() + limit_s
    while not (conversation.done() or halted.done()):
        if time.monotonic() >= deadline + recorder.waited_s + other_waits_s():
            break
        await asyncio.wait([conversation, halted], timeout=UPDATE_EVERY_S, return_when=asyncio.FIRST_COMPLETED)
        on_tick()
    halted.cancel()
    if not conversation.done():
        stalled = time.monotonic() - recorder.last_message_at > limit_s / 2
        cause = "The API stalled" if stalled else "The agent was still working"
        recorder.end("timeout", f"{cause} at the limit of {limit_s:g} s (timeout_s).", retry=stalled)


async def interrupt(conversation: "asyncio.Task[Any]", client: ClaudeSDKClient, pid: int) -> bool:
    """Ends the conversation. Returns False if Claude Code had to be killed for that."""
    # An interrupt makes no further request and still reports the cost.
    with suppress(Exception):
        async with asyncio.timeout(INTERRUPT_GRACE_S):
            await client.interrupt()
            await asyncio.shield(conversation)
    if conversation.done():
        return True
    kill_tree(pid)
    conversation.cancel()
    return False


def record_crash(recorder: Recorder, error: Exception, stderr: Iterable[str]) -> None:
    detail = recorder.redact(" ".join([str(error).partition("\n")[0], *stderr]))[:500]
    recorder.end("outage", f"Claude Code ended unexpectedly: {detail}", retry=True)
