"""Decides before each request of a confined agent whether its trial goes on."""

import asyncio
import json
from collections.abc import Callable

from skill_eval.agents.confined.driver import Driver
from skill_eval.agents.confined.model_reply import ModelReply
from skill_eval.agents.confined.model_request import ModelRequest
from skill_eval.agents.confined.recorder import Recorder
from skill_eval.core.transcript import Usage
from skill_eval.core.trial import Trial
from skill_eval.execution.updates import UpdateSender


class Pacer:
    def __init__(self, trial: Trial, program: str, recorder: Recorder, stand_in_usage: Callable[[], Usage]) -> None:
        self._trial, self._program, self._recorder, self._stand_in_usage = trial, program, recorder, stand_in_usage
        self.may_go_on = asyncio.Event()
        self.requests_in_turn = self._requests = 0

    def follow(self, driver: Driver, updates: UpdateSender) -> None:
        self._driver, self._updates = driver, updates

    @property
    def is_waiting_for_api(self) -> bool:
        return self._requests > self._recorder.usage.turns

    async def before_request(self, request: ModelRequest) -> None:
        """Returns once the request may be sent, or the trial has ended."""
        trial, recorder = self._trial, self._recorder
        await self._driver.take_request(request)
        if self._driver.is_of_subagent(request):
            await self._updates.send_with_files(recorder.steps)
            await self.wait_for_permission()
            return
        if not self._requests:
            self._inspect_listing(json.dumps(request.body, ensure_ascii=False))
        elif trial.stop_when_fired and recorder.transcript().fired(*trial.skills):
            recorder.end("ok")
        elif self.requests_in_turn >= trial.max_turns:
            recorder.end("max_turns", f"The agent used all {trial.max_turns} turns without answering.")
        elif self.requests_in_turn:
            await self._updates.send_with_files(recorder.steps)
            await self.wait_for_permission()
        self._requests += 1
        self.requests_in_turn += 1

    def after_reply(self, request: ModelRequest, reply: ModelReply) -> None:
        is_main = not self._driver.is_of_subagent(request)
        self._recorder.count_answer(reply, is_main)
        if is_main and reply.ending == "refused":
            self._recorder.end("refused", "The model refused.")
        elif is_main and reply.ending == "output_limit":
            self._recorder.end("output_limit", "The reply ran past the output limit.")
        else:
            self._driver.take_reply(request, reply)

    async def wait_for_permission(self) -> None:
        """Reports the tokens so far, and waits until the runner answers with `go` or `stop`."""
        recorder = self._recorder
        if recorder.ending is None:
            usage = recorder.usage + self._stand_in_usage()
            self.may_go_on.clear()
            recorder.send_event("used", usage.input_tokens + usage.output_tokens)
            recorder.send_event("paused", 0)
            await self.may_go_on.wait()

    def _inspect_listing(self, request: str) -> None:
        """Ends the trial if its skill is installed, and the model is not told of it."""
        trial, recorder = self._trial, self._recorder
        if not trial.skills:
            return
        recorder.offered = any(self._driver.lists_skill(name, request) for name in trial.skills)
        if not recorder.offered:
            why = f"{self._program} does not offer the skill to the model. {self._driver.listing_rules}"
            recorder.end("bad_prompt" if trial.stop_when_fired else "fatal", why)
