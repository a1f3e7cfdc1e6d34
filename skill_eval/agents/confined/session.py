"""Runs one trial of a confined agent."""

import asyncio
import os
import time
from contextlib import AsyncExitStack
from functools import cached_property
from pkgutil import resolve_name

import aiohttp

from skill_eval.agents.confined.access import ACCESS_VARIABLE, Access
from skill_eval.agents.confined.confinement import Confinement
from skill_eval.agents.confined.driver import Driver
from skill_eval.agents.confined.mcp_servers import McpServers
from skill_eval.agents.confined.pacing import Pacer
from skill_eval.agents.confined.questions import structured_answer, with_answer_form
from skill_eval.agents.confined.recorder import Recorder
from skill_eval.agents.confined.relay import Relay
from skill_eval.agents.confined.skills import plugins_of
from skill_eval.agents.shared.conversation import converse
from skill_eval.agents.shared.mock_replies import MockReplies
from skill_eval.agents.shared.network import tls_for
from skill_eval.agents.shared.played_user import PlayedUser
from skill_eval.agents.shared.stand_in import StandIn
from skill_eval.core.transcript import NOT_RUN, Transcript
from skill_eval.core.trial import Trial
from skill_eval.execution.events import SendEvent
from skill_eval.execution.file_log import FileLog
from skill_eval.execution.fixture_copies import FixtureCopies
from skill_eval.execution.server_variables import ServerSecrets
from skill_eval.execution.updates import UpdateSender
from skill_eval.execution.worker_config import WorkerConfig
from skill_eval.execution.workspace import Workspace

START_LIMIT_S = 120
UPDATE_EVERY_S = 0.25
# Programs that all start at once also all wait for the API at once, with the cores idle.
_starting = asyncio.Semaphore(2 * (os.cpu_count() or 1))


class SessionFactory:
    """Opens a confined agent's sessions in the worker process."""

    def __init__(self, config: WorkerConfig, copies: FixtureCopies) -> None:
        self.config, self.copies = config, copies
        self.access = Access.model_validate_json(os.environ.pop(ACCESS_VARIABLE))
        self.driver: type[Driver] = resolve_name(config.options["driver"])
        # For the sandbox of commands, which shows these files.
        os.environ.update({name: value for name, value in self.access.network.items() if "CERT" in name})

    @cached_property
    def client(self) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(ssl=tls_for(self.access.network), limit=0)
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=30)
        return aiohttp.ClientSession(connector=connector, timeout=timeout, cookie_jar=aiohttp.DummyCookieJar())

    def open(self, trial: Trial, send_event: SendEvent) -> "Session":
        return Session(trial, self, send_event)


class Session:
    def __init__(self, trial: Trial, factory: SessionFactory, send_event: SendEvent) -> None:
        self._trial, self._factory, self._send_event = with_answer_form(trial), factory, send_event
        self._program, self._secrets = factory.access.name, ServerSecrets(trial)
        self._recorder = Recorder(send_event, factory.access.redact)
        self._pacer = Pacer(trial, self._program, self._recorder, lambda: self._stand_in.usage)
        self._stand_in = StandIn(trial.stand_in_model, self._run_inner_trial, self._recorder.fail, trial.timeout_s)
        self._inner_sessions: set[Session] = set()
        self._user = PlayedUser(trial.user, self._stand_in) if trial.user else None
        self._mocks = MockReplies(trial, self._stand_in, self._recorder.fail)
        self._files = FileLog()
        self._deadline: float | None = None

    def stop(self) -> None:
        self._recorder.end("stopped", "The run stopped before this trial finished.")
        self.go()

    def go(self) -> None:
        self._pacer.may_go_on.set()

    async def run(self) -> Transcript:
        factory, started = self._factory, time.monotonic()
        if factory.access.apis and not factory.access.api_for(self._trial.model):
            return Transcript(status="fatal", error=f"{self._program} has no credentials for {self._trial.model}.")
        workspace = await asyncio.to_thread(Workspace.build, self._trial, factory.config, factory.copies)
        self._workspace, self._updates = workspace, UpdateSender(workspace, self._send_event)
        try:
            await self._supervise(asyncio.create_task(self._run_program()))
            self.go()
            for inner in self._inner_sessions:
                inner.stop()
            await self._stand_in.finish()
            planted = [factory.config.blobs / blob.digest for blob in self._trial.files.values()]
            transcript = await self._files.finish(workspace, self._recorded(), planted)
        finally:
            await asyncio.to_thread(workspace.remove)
        elapsed_s = round(max(0, time.monotonic() - started - self._recorder.waited_s), 3)
        transcript = transcript.replace(
            usage=transcript.usage.replace(duration_s=elapsed_s),
            stand_in_usage=self._stand_in.usage,
            structured=structured_answer(self._trial, transcript),
        )
        return self._secrets.hidden_in_transcript(transcript)

    def _recorded(self) -> Transcript:
        played = tuple(self._user.played) if self._user else ()
        return self._recorder.transcript().replace(mock_calls=self._mocks.mock_calls, played=played)

    async def _run_inner_trial(self, trial: Trial) -> Transcript:
        """Runs a stand-in's request. The runner hears of its tokens as part of this trial's."""
        with self._recorder.clock_stopped():
            await self._pacer.wait_for_permission()
            if self._recorder.ending:
                return NOT_RUN
            own = trial.replace(agent=self._trial.agent, sandbox=self._trial.sandbox)
            inner = Session(own, self._factory, lambda event, value: inner.go())
            inner.go()
            self._inner_sessions.add(inner)
            try:
                return await inner.run()
            finally:
                self._inner_sessions.discard(inner)

    async def _supervise(self, running: "asyncio.Task[None]") -> None:
        """Waits until the program is done, the trial is ended, or its time is over."""
        recorder, limit_s = self._recorder, self._trial.timeout_s
        ended = asyncio.create_task(recorder.has_ended.wait())
        while not (running.done() or ended.done()):
            await asyncio.wait([running, ended], timeout=UPDATE_EVERY_S, return_when=asyncio.FIRST_COMPLETED)
            self._updates.send(recorder.steps)
            if self._deadline and time.monotonic() - recorder.waited_s > self._deadline:
                stalled = self._pacer.is_waiting_for_api and time.monotonic() - recorder.last_heard_at > limit_s / 2
                cause = "The API stalled" if stalled else "The agent was still working"
                recorder.end("timeout", f"{cause} at the limit of {limit_s:g} s (timeout_s).", retry=stalled)
        ended.cancel()
        running.cancel()
        await asyncio.wait([running])
        if not running.cancelled() and (error := running.exception()):
            # The libraries report a dead or garbled child with several types, some of them bare.
            detail = " ".join(str(error).split())[:500] or type(error).__name__
            recorder.end("outage", f"{self._program} ended unexpectedly: {detail}", retry=True)

    async def _run_program(self) -> None:
        factory, recorder, trial = self._factory, self._recorder, self._trial
        confinement = Confinement(self._workspace, factory.config, factory.access)
        recorder.plugins = plugins_of(confinement.skills, self._workspace)
        self._driver = factory.driver(confinement, recorder)
        self._pacer.follow(self._driver, self._updates)
        servers = McpServers(trial, recorder, self._mocks)
        relay = Relay(confinement, recorder, self._pacer, factory.client, servers)
        async with AsyncExitStack() as stack:
            for server in trial.servers:
                from skill_eval.agents.confined.real_server import RealServer  # its library takes long to import

                real = servers.real[server.name] = RealServer(server, self._workspace, recorder)
                await stack.enter_async_context(real.running(factory.config.blobs))
            await stack.enter_async_context(confinement.serving(relay.serve))
            stack.push_async_callback(relay.close)
            with recorder.clock_stopped():
                async with _starting, asyncio.timeout(START_LIMIT_S):
                    await stack.enter_async_context(self._driver.running())
                await self._pacer.may_go_on.wait()
            self._deadline = time.monotonic() - recorder.waited_s + trial.timeout_s
            self._send_event("began", 0)
            notes = await converse(trial, self._user, self._take_turn, self._may_go_on, recorder.has_ended.is_set)
            recorder.notes |= dict.fromkeys(notes)
            self._deadline = None
            self._send_event("answered", 0)

    async def _may_go_on(self) -> bool:
        await self._pacer.wait_for_permission()
        return self._recorder.ending is None

    async def _take_turn(self, prompt: str, is_first: bool) -> None:
        recorder, user = self._recorder, self._user
        if recorder.ending:
            return
        if not is_first:
            update = await self._files.begin_next(self._workspace, self._recorded(), user.played if user else ())
            self._updates.send(recorder.steps)
            self._send_event("update", update.model_dump_json())
        known_steps, self._pacer.requests_in_turn = len(recorder.steps), 0
        reply = await self._driver.take_turn(prompt, self._trial.pictures if is_first else ())
        if self._factory.access.apis and not self._pacer.requests_in_turn:
            recorder.end("bad_prompt", f"{self._program} handled the prompt itself and never asked the model.")
        if recorder.ending is None:
            recorder.replies.append(reply)
        if user:
            user.hear(recorder.steps[known_steps:])
            user.end_turn(reply)
