"""One Claude Code that answers the judge's questions in turn, and forgets each before the next."""

import asyncio
import json
import uuid
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeSDKClient, ResultMessage

from skill_eval.agents.claude_code.image_blocks import with_images
from skill_eval.agents.claude_code.options import isolated_options
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.agents.claude_code.supervision import inspect_start, record_crash
from skill_eval.agents.claude_code.worker_spec import SessionOptions
from skill_eval.core.trial import Trial
from skill_eval.execution.workspace import Workspace, instructions_text

RESET_LIMIT_S = 10


class JudgeProcess:
    def __init__(self, workspace: Workspace, session: SessionOptions, binary: Path | None) -> None:
        self.workspace = workspace
        self.stderr: deque[str] = deque(maxlen=5)
        options = isolated_options(workspace, (), session, self.stderr.append)
        options.cli_path = binary
        # Otherwise Claude Code may go on sending the first system prompt that it had.
        options.extra_args["system-prompt-snapshot"] = "off"
        # Otherwise a change of system prompt makes it try the model out, with a request that no vote pays for.
        options.env["ANTHROPIC_CUSTOM_MODEL_OPTION"] = workspace.trial.model
        # These two change no request. They save the loading of skills, and a collection of garbage after every vote.
        options.extra_args["disable-slash-commands"] = None
        options.env["BUN_GC_TIMER_DISABLE"] = "1"
        self.client = ClaudeSDKClient(options)
        self.pid = 0
        self._instructions = workspace.trial.instructions
        self._question_id = ""

    @property
    def has_been_asked(self) -> bool:
        return bool(self._question_id)

    def suits(self, trial: Trial) -> bool:
        """Whether it can take that question. Its schema and its model stay as they were when it started."""
        first = self.workspace.trial
        # The order of a schema's keys is the order in which the judge answers, so equal dicts are not enough.
        return trial.model == first.model and json.dumps(trial.answer_schema) == json.dumps(first.answer_schema)

    async def start(self, recorder: Recorder) -> None:
        """Ends the recorder's trial if Claude Code does not start, or loads what it should not."""
        try:
            await self.client.connect()
            self.pid = (await self.client.get_server_info() or {})["pid"]
            await inspect_start(self.client, self.workspace.path, recorder)
        except Exception as error:  # the SDK reports a dead or garbled child with several types, some of them bare
            record_crash(recorder, error, self.stderr)

    async def reset_for(self, trial: Trial) -> bool:
        """Empties the conversation and sets the trial's system prompt. After False, it must not be asked again."""
        try:
            async with asyncio.timeout(RESET_LIMIT_S):
                if self.has_been_asked and not is_emptied(await self._rewind()):
                    return False
                # For a process that has had no question, this also shows that it is alive.
                if trial.instructions != self._instructions or not self.has_been_asked:
                    text = instructions_text(trial, self.workspace.path)
                    await self._control("set_model", model=trial.model, system_prompt=text)
                    self._instructions = trial.instructions
        except Exception:  # it died, stalled or refused
            return False
        self.stderr.clear()
        return True

    async def ask(self, recorder: Recorder, halt: asyncio.Event) -> None:
        """Puts the question in the recorder's trial, and records what comes back."""
        self._question_id = str(uuid.uuid4())
        await self.client.query(_message(recorder.trial, self._question_id))
        channel: Any = self.client._query  # the public iterator drops the raw lines, which the recorder reads
        async for data in channel.receive_messages():
            if isinstance(recorder.take(_with_own_usage(data)), ResultMessage):
                return
            if recorder.ending:
                halt.set()
        recorder.end("outage", "Claude Code ended without a result.", retry=True)

    async def close(self) -> None:
        """Lets it exit by itself, as a killed one leaves files and locks in the user's configuration folder."""
        with suppress(Exception):
            await self.client.disconnect()
        await asyncio.to_thread(self.workspace.remove)

    async def _rewind(self) -> dict[str, Any]:
        """Takes back the last question. /clear costs more, and leaves a note of itself for the model to read."""
        return await self._control("rewind_conversation", target_message_uuid=self._question_id)

    async def _control(self, subtype: str, **fields: str) -> dict[str, Any]:
        channel: Any = self.client._query
        report: dict[str, Any] = await channel._send_control_request({"subtype": subtype, **fields})
        return report


def is_emptied(report: dict[str, Any]) -> bool:
    """Whether Claude Code's answer to a rewind says that no message of the user or the model is left."""
    return report.get("rewound") is True and report.get("lastKeptUuids") == []


async def _message(trial: Trial, message_id: str) -> AsyncIterator[dict[str, Any]]:
    content = with_images(trial.prompts[0], trial.pictures) if trial.pictures else trial.prompts[0]
    message = {"role": "user", "content": content}
    yield {"type": "user", "uuid": message_id, "message": message, "parent_tool_use_id": None}


def _with_own_usage(data: dict[str, Any]) -> dict[str, Any]:
    """In a result, replaces the totals of the whole process with those of this question."""
    if data.get("type") != "result":
        return data
    models = data.get("model_usage_since_last_result") or {}
    return data | {"modelUsage": models, "total_cost_usd": sum(model["costUSD"] for model in models.values())}
