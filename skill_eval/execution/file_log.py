"""Notes a trial's files at the end of each turn, so that a row can be graded on one turn alone."""

import asyncio
import time
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path

from skill_eval.core.transcript import NextTurn, Played, Transcript, TrialUpdate, TurnEnd
from skill_eval.execution.full_disk import why_disk_failed
from skill_eval.execution.processes import kill_marked
from skill_eval.execution.updates import MAX_FILE_BYTES
from skill_eval.execution.workspace import Workspace


class FileLog:
    def __init__(self) -> None:
        self._starts: list[int] = []
        self._ends: list[TurnEnd] = []
        self._checkpoints: list[dict[str, bytes | None]] = []
        self._git_changes: list[dict[str, bytes | None] | None] = []
        self._modes: list[dict[str, int]] = []

    async def begin_next(
        self, workspace: Workspace, recorded: Transcript, played: Sequence[Played] = ()
    ) -> TrialUpdate:
        """Closes the turn that is over. Returns the update that tells the runner, in case this worker dies."""
        changes, oversized = await asyncio.to_thread(workspace.changes)
        end = TurnEnd(
            last_message=recorded.last_message,
            trace_lines=len(recorded.trace),
            mock_calls=len(recorded.mock_calls or ()),
            executable=workspace.executable(changes),
            oversized=oversized,
            own_usage=recorded.own_usage,
        )
        self._starts.append(len(recorded.steps))
        self._ends.append(end)
        self._checkpoints.append(changes)
        self._modes.append(await asyncio.to_thread(workspace.modes))
        self._git_changes.append(await asyncio.to_thread(workspace.git_changes))
        if sum(len(content or b"") for content in changes.values()) > MAX_FILE_BYTES:
            changes, oversized = await asyncio.to_thread(workspace.changes, MAX_FILE_BYTES)
        news = NextTurn(reply=recorded.replies[-1], end=end.replace(oversized=oversized), played=tuple(played))
        update = TrialUpdate(start=len(recorded.steps), steps=(), next_turn=news)
        return workspace.without_host_paths(update).replace(changes=changes)

    async def finish(self, workspace: Workspace, recorded: Transcript, planted: Collection[Path]) -> Transcript:
        """The whole transcript, with the trial's files and without the paths of this machine."""
        trial = workspace.trial
        full = why_disk_failed(workspace.path, recorded.steps, planted)
        if trial.runs_commands or trial.servers or not trial.sandbox:
            await asyncio.to_thread(kill_marked, workspace.folder)
        changes, oversized = await asyncio.to_thread(workspace.changes)
        transcript = workspace.without_host_paths(recorded.replace(turn_ends=tuple(self._ends)))
        if full:
            transcript = transcript.replace(status="fatal", error=full, retry=False)
        elif workspace.changed_shared and transcript.scorable:
            transcript = transcript.replace(status="fatal", error=_changed_shared_file(workspace.changed_shared[0]))
        return transcript.replace(
            id=uuid.uuid4().hex,
            changes=changes,
            oversized=oversized,
            executable=workspace.executable(changes),
            checkpoints=tuple(self._checkpoints),
            git_changes=(*self._git_changes, await asyncio.to_thread(workspace.git_changes)),
            modes=(*self._modes, await asyncio.to_thread(workspace.modes)),
            turn_starts=tuple(self._starts),
            finished_at=time.time(),
        )


def _changed_shared_file(path: str) -> str:
    return (
        f"The agent changed {path}, which came along with the skill, so the trials with and without it did not start alike. "
        f"Copy it to fixtures/project/{path} in the set, and add `files: [fixtures/project]` to the setup block."
    )
