"""Runs one trial through the Agent SDK."""

import asyncio
import os
import time
from collections import deque
from contextlib import AsyncExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeSDKClient

from skill_eval.agents.claude_code.access import Access, bundled_binary
from skill_eval.agents.claude_code.judge_pool import JudgePool
from skill_eval.agents.claude_code.judge_process import JudgeProcess
from skill_eval.agents.claude_code.mcp_servers import McpServers
from skill_eval.agents.claude_code.options import options_for
from skill_eval.agents.claude_code.pacing import Pacer
from skill_eval.agents.claude_code.permissions import Permissions
from skill_eval.agents.claude_code.real_servers import RealServers
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.agents.claude_code.script_player import ScriptPlayer
from skill_eval.agents.claude_code.shell import Shell
from skill_eval.agents.claude_code.supervision import inspect_start, interrupt, record_crash, wait_within_limit
from skill_eval.agents.claude_code.turn_log import TurnLog
from skill_eval.agents.claude_code.turn_taking import TurnTaking
from skill_eval.agents.claude_code.vote_session import VoteSession
from skill_eval.agents.claude_code.worker_spec import SessionOptions
from skill_eval.agents.shared.failure import Failure
from skill_eval.agents.shared.played_user import PlayedUser
from skill_eval.agents.shared.stand_in import StandIn
from skill_eval.core.question import is_question
from skill_eval.core.transcript import NOT_RUN, Transcript, TrialUpdate
from skill_eval.core.trial import Trial
from skill_eval.execution.events import Event, SendEvent
from skill_eval.execution.fixture_copies import FixtureCopies
from skill_eval.execution.full_disk import why_disk_failed
from skill_eval.execution.processes import launcher_tied_to_parent
from skill_eval.execution.updates import UpdateSender
from skill_eval.execution.worker_config import WorkerConfig
from skill_eval.execution.workspace import Workspace

# Processes that all start at once also all wait for the API at once, with the cores idle.
_starting = asyncio.Semaphore(2 * (os.cpu_count() or 1))


class SessionFactory:
    """Opens Claude Code sessions in the worker process."""

    def __init__(self, config: WorkerConfig, copies: FixtureCopies) -> None:
        os.environ["CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK"] = (
            "1"  # it is pinned, and the check starts a process per trial
        )
        self.config, self.copies = config, copies
        self.options = SessionOptions.model_validate(config.options)
        self.binary = launcher_tied_to_parent(bundled_binary(), config.scratch)
        self.access = Access({name: os.environ[name] for name in self.options.secret_variables})
        self.judges = JudgePool(self._make_judge)

    def open(self, trial: Trial, send_event: SendEvent) -> "Session | VoteSession":
        if is_question(trial):
            return VoteSession(Recorder(trial, send_event, self.access.redact), self.judges, self.options.is_priced)
        return Session(trial, self, send_event)

    async def close(self) -> None:
        await self.judges.close()

    async def _make_judge(self, trial: Trial) -> JudgeProcess:
        workspace = await asyncio.to_thread(Workspace.build, trial, self.config, self.copies)
        return JudgeProcess(workspace, self.options, self.binary)


class Session:
    def __init__(self, trial: Trial, factory: SessionFactory, send_event: SendEvent) -> None:
        self._trial, self._factory, self._send_event = trial, factory, send_event
        self._config, self._options = factory.config, factory.options
        self._recorder = Recorder(trial, send_event, factory.access.redact)
        self._halt, self._may_go_on = asyncio.Event(), asyncio.Event()
        self._stand_in = StandIn(trial.stand_in_model, self._run_inner_trial, self._fail, trial.timeout_s)
        self._inner_sessions: set[Session] = set()
        self._user = PlayedUser(trial.user, self._stand_in) if trial.user else None
        self._player = ScriptPlayer(trial, self._recorder.end, self._user)
        self._servers = McpServers(trial, self._stand_in, self._fail)
        self._real_servers = RealServers(trial, self._options.secret_variables, self._fail)
        self._turns = TurnLog(self._recorder, self._options.is_priced)
        self._waited_s = 0.0
        self._notes: tuple[str, ...] = ()
        self._stderr: deque[str] = deque(maxlen=5)

    @cached_property
    def _planted(self) -> list[Path]:
        return [self._config.blobs / blob.digest for blob in self._trial.files.values()]

    def stop(self) -> None:
        self._recorder.end("stopped", "The run stopped before this trial finished.")
        self._halt.set()
        self._may_go_on.set()
        self._stop_inner_trials()

    def go(self) -> None:
        self._may_go_on.set()

    def _fail(self, failure: Failure) -> None:
        self._recorder.ending = self._recorder.ending or failure
        self._halt.set()

    async def _run_inner_trial(self, trial: Trial) -> Transcript:
        """Runs a stand-in's request. The runner hears of its cost as part of this trial's."""
        with suppress(Exception):  # if Claude Code has died, the conversation reports that
            await self._wait_for_permission(await self._pacer.cost_so_far())
        if self._recorder.ending or self._halt.is_set():
            return NOT_RUN

        def on_event(event: Event, value: Any) -> None:
            if event == "paused":
                inner.go()
            elif event == "throttled":
                self._send_event(event, value)

        inner = Session(trial, self._factory, on_event)
        inner.go()
        self._inner_sessions.add(inner)
        try:
            return await inner.run()
        finally:
            self._inner_sessions.discard(inner)
            self._recorder.last_message_at = time.monotonic()  # the silence was not the API's

    def _stop_inner_trials(self) -> None:
        for inner in self._inner_sessions:
            inner.stop()

    async def run(self) -> Transcript:
        started = time.monotonic()
        workspace = await asyncio.to_thread(Workspace.build, self._trial, self._config, self._factory.copies)
        self._updates = UpdateSender(workspace, self._send_event)
        self._pacer = Pacer(lambda committed_usd: self._pause(committed_usd, workspace))
        try:
            await self._run_claude_code(workspace)
            self._halt.set()
            self._may_go_on.set()
            self._stop_inner_trials()
            await self._stand_in.finish()
            recorded = self._turns.recorded(self._servers.mock_calls).replace(
                notes=self._notes, played=tuple(self._user.played) if self._user else ()
            )
            transcript = await self._turns.files.finish(workspace, recorded, self._planted)
        finally:
            await asyncio.to_thread(workspace.remove)
        elapsed_s = time.monotonic() - started - self._waited_s - self._recorder.waited_s - self._stand_in.waited_s
        cost_usd = transcript.usage.cost_usd
        if not self._recorder.has_total:
            # A killed trial reports no total, and its stream says nothing of what subagents cost.
            cost_usd = max(cost_usd, self._pacer.spent_usd)
        cost_usd += self._stand_in.usage.cost_usd
        usage = transcript.usage.replace(duration_s=round(max(0, elapsed_s), 3), cost_usd=cost_usd)
        transcript = transcript.replace(
            stand_in_usage=self._stand_in.usage,
            usage=usage if self._options.is_priced else usage.replace(cost_usd=0),
        )
        return self._real_servers.secrets.hidden_in_transcript(transcript)

    async def _run_claude_code(self, workspace: Workspace) -> None:
        hidden = self._config.hidden
        permissions = Permissions(workspace, self._config.private, self._player.answer, self._policy_allows)
        try:
            async with AsyncExitStack() as stack:
                shell = Shell(workspace, hidden, self._options.secret_variables)
                options = options_for(
                    workspace,
                    hidden,
                    self._options,
                    self._player,
                    self._servers,
                    permissions,
                    self._pacer,
                    await stack.enter_async_context(shell.prepared()),
                    self._stderr.append,
                )
                options.cli_path = self._factory.binary
                self._real_servers.add_to(options, workspace, self._config.blobs)
                async with _starting:
                    client = await stack.enter_async_context(ClaudeSDKClient(options))
                    self._pacer.channel = client._query
                    server = await client.get_server_info() or {}
                    self._notes = await inspect_start(client, workspace.path, self._recorder)
                waiting = time.monotonic()
                await self._real_servers.wait_until_started(client, self._halt)
                await self._may_go_on.wait()
                self._waited_s, self._recorder.last_message_at = time.monotonic() - waiting, time.monotonic()
                if self._recorder.ending is None:
                    await self._supervise(client, server["pid"], workspace)
        except Exception as error:  # the SDK reports a dead or garbled child with several types, some of them bare
            record_crash(self._recorder, error, self._stderr)

    def _policy_allows(self, tool: str) -> bool:
        """Whether we may approve a call. A managed rule that wants a person to be asked ends the trial."""
        if problem := self._recorder.managed.problem_with_call(tool, "dont_ask"):
            self._recorder.end("managed", problem)
        return not problem

    async def _pause(self, committed_usd: float, workspace: Workspace) -> None:
        """Waits for permission before each request but the first. If the trial has to stop, only the interrupt ends it."""
        await self._updates.send_with_files(self._recorder.steps_so_far)
        if full := why_disk_failed(workspace.path, self._recorder.steps, self._planted):
            self._recorder.end("fatal", full)
        await self._wait_for_permission(committed_usd)
        if self._recorder.ending:
            self._halt.set()
            await asyncio.Future()

    async def _wait_for_permission(self, committed_usd: float) -> None:
        """Reports the cost so far, and waits until the runner answers with `go` or `stop`."""
        if self._recorder.ending is None:
            self._may_go_on.clear()
            committed_usd += self._stand_in.usage.cost_usd
            self._send_event("paused", committed_usd if self._options.is_priced else 0)
            await self._may_go_on.wait()

    async def _supervise(self, client: ClaudeSDKClient, pid: int, workspace: Workspace) -> None:
        """Runs the conversation until its deadline."""
        turn_taking = TurnTaking(
            client=client,
            workspace=workspace,
            recorder=self._recorder,
            turns=self._turns,
            user=self._user,
            mocked_servers=self._servers,
            real_servers=self._real_servers,
            may_go_on=self._may_go_to_next_turn,
            report_turn=self._report_turn,
            halt=self._halt.set,
        )
        self._send_event("began", 0)
        conversation = asyncio.create_task(turn_taking.converse())
        await wait_within_limit(
            conversation,
            self._halt,
            self._recorder,
            other_waits_s=lambda: self._stand_in.waited_s,
            on_tick=lambda: self._updates.send(self._recorder.steps_so_far),
        )
        if not conversation.done():
            self._stop_inner_trials()
            if not await interrupt(conversation, client, pid):
                return
        self._notes += tuple(conversation.result())
        if self._recorder.ending is None:
            self._send_event("answered", 0)

    async def _may_go_to_next_turn(self) -> bool:
        if self._recorder.ending is None:
            await self._pacer.count()
            await self._wait_for_permission(self._pacer.spent_usd)
        return self._recorder.ending is None

    def _report_turn(self, update: TrialUpdate) -> None:
        self._updates.send(self._recorder.steps)
        self._send_event("update", update.model_dump_json())
