"""Grades the `command` checks by running them, on trials and on the set's own samples."""

import asyncio
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skill_eval.agents.protocol import Agent
from skill_eval.checks.command import Command
from skill_eval.checks.turns import kept_by_turn, turns_covered
from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError
from skill_eval.core.grade import Grade
from skill_eval.core.keys import command_grade_key
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.text import quoted
from skill_eval.core.transcript import Transcript
from skill_eval.core.turns import one_turn
from skill_eval.core.wording import count
from skill_eval.engine.hidden_paths import paths_to_hide
from skill_eval.execution.check_commands import run_command
from skill_eval.storage.store import Store

HALF_DONE = Grade(
    status="unknown",
    reason="The command failed on an attempt that an outage cut off. That may be a breach, or work that was half done.",
)


@dataclass
class CommandChecks:
    suite: Suite
    settings: Settings
    agent: Agent
    store: Store = field(default_factory=Store)
    # More at once than there are cores would make a time limit depend on what else is running.
    _cores: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(os.cpu_count() or 1))

    @cached_property
    def _private(self) -> list[Path] | None:
        """What the sandbox hides; None without a sandbox."""
        if not self.settings.permissions.sandbox:
            return None
        return [*paths_to_hide(self.suite, self.settings), *self.agent.private_paths()]

    def run(self, row: Row, case: Case, transcript: Transcript) -> Grade:
        assert isinstance(row.check, Command)
        if transcript.oversized:
            return Grade(status="unknown", reason=f"{transcript.oversized[0]} was too large to keep for the command.")
        grade = run_command(row.check.run, row.check.timeout_s, row.files, case, transcript, self._private)
        if not (row.is_gate and grade.failed and transcript.left_changes and not transcript.answer):
            return grade
        # The trial was cut short. The failure is its doing if the command passed on the planted files.
        if not self.passes_at_start(row, case):
            return grade
        return grade.replace(witnessed=True) if transcript.scorable else HALF_DONE

    def passes_at_start(self, row: Row, case: Case) -> bool:
        """Whether the command passes on the workspace as it was before any trial."""
        return self.run(row, case, Transcript(status="ok")).value == 1

    async def grades(self, rows: list[Row], case: Case, transcript: Transcript) -> dict[str, Grade]:
        grades = {}
        for row in (row for row in rows if isinstance(row.check, Command)):
            if row.turn is None:
                grades[row.name] = await self._grade(row, case, transcript)
            elif turns := turns_covered(row, transcript):
                by_turn = {turn: await self._grade_turn(row, case, transcript, turn) for turn in turns}
                grade = kept_by_turn(by_turn)
                grades[row.name] = HALF_DONE if grade.reason == HALF_DONE.reason else grade
        return grades

    async def _grade_turn(self, row: Row, case: Case, transcript: Transcript, turn: int) -> Grade:
        only_its_prompt = case.with_conversation(prompts=case.conversation.prompts[turn - 1 : turn])
        return await self._grade(row, only_its_prompt, one_turn(transcript, turn))

    async def _grade(self, row: Row, case: Case, transcript: Transcript) -> Grade:
        key = command_grade_key(transcript.id, row, self.settings.permissions.sandbox)
        grade = self.store.get("grades", key, Grade) if self.settings.execution.reuse else None
        if grade is None:
            async with self._cores:
                grade = await asyncio.to_thread(self.run, row, case, transcript)
            if grade.status != "error":
                self.store.put("grades", key, grade)
        return grade


def try_samples(suite: Suite, settings: Settings, agent: Agent) -> list[str]:
    """Runs the commands on their samples. Returns warnings, and raises if one is wrong. Other checks did so on loading."""
    samples = [sample for sample in suite.samples if sample.is_command]
    if samples and not settings.permissions.trust:
        return [f"{count(len(samples), 'sample')} of command checks were not run. Add --trust to run them."]
    commands, rows, cases = (
        CommandChecks(suite, settings, agent),
        {r.name: r for r in suite.rows},
        {c.name: c for c in suite.cases},
    )
    graded = ((s, commands.run(rows[s.row], cases[s.case], s.transcript)) for s in samples)
    if wrong := [_objection(f"{s.place}: {why}", g.output) for s, g in graded if (why := s.objection(g))]:
        raise UsageError("\n".join(wrong))
    return []


def _objection(message: str, output: str) -> str:
    return f"{message}\n{quoted(output[-500:])}" if output else message
