"""Puts one question of the judge to a Claude Code from the pool."""

import asyncio
import time
import uuid

from skill_eval.agents.claude_code.judge_pool import JudgePool
from skill_eval.agents.claude_code.judge_process import JudgeProcess
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.agents.claude_code.supervision import interrupt, record_crash, wait_within_limit
from skill_eval.core.transcript import Transcript


class VoteSession:
    def __init__(self, recorder: Recorder, pool: JudgePool, is_priced: bool) -> None:
        self._recorder, self._pool, self._is_priced = recorder, pool, is_priced
        self._halt, self._may_ask = asyncio.Event(), asyncio.Event()

    def go(self) -> None:
        self._may_ask.set()

    def stop(self) -> None:
        self._recorder.end("stopped", "The run stopped before this trial finished.")
        self._halt.set()
        self._may_ask.set()

    async def run(self) -> Transcript:
        recorder = self._recorder
        await self._may_ask.wait()
        is_blank = not recorder.trial.prompts[0]
        process = await (self._pool.take_new if is_blank else self._pool.take)(recorder)
        if process is None:
            return recorder.transcript()
        started = recorder.last_message_at = time.monotonic()
        if recorder.ending is None and not is_blank:
            await self._ask(process)
        transcript = process.workspace.without_host_paths(recorder.transcript())
        # After an error or a second request, Claude Code may have changed how it asks, and a rewind would not undo that.
        if recorder.ending is None and transcript.usage.turns <= 1 and not recorder.waited_s:
            self._pool.give_back(process)
        else:
            self._pool.discard(process)
        usage = transcript.usage.replace(
            duration_s=round(max(0, time.monotonic() - started - recorder.waited_s), 3),
            cost_usd=transcript.usage.cost_usd if self._is_priced else 0,
        )
        return transcript.replace(id=uuid.uuid4().hex, usage=usage, finished_at=time.time())

    async def _ask(self, process: JudgeProcess) -> None:
        conversation = asyncio.create_task(process.ask(self._recorder, self._halt))
        await wait_within_limit(conversation, self._halt, self._recorder)
        if conversation.done() or await interrupt(conversation, process.client, process.pid):
            try:
                conversation.result()
            except Exception as error:  # the SDK reports a dead or garbled child with several types, some of them bare
                record_crash(self._recorder, error, process.stderr)
