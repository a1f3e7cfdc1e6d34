"""Runs a set's own scripts for the pipeline: scaffolds, hidden tests, and the samples of hidden tests."""

import asyncio
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skill_eval.model.checks import Command
from skill_eval.model.errors import UsageError
from skill_eval.model.grade import Grade
from skill_eval.model.keys import command_grade_key
from skill_eval.model.measurement import Plan
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Case, Row, Suite
from skill_eval.model.text import quoted
from skill_eval.model.trial import Transcript
from skill_eval.model.wording import count
from skill_eval.pipeline.fences import answer_places
from skill_eval.pipeline.obstacles import obstacles
from skill_eval.pipeline.plan import make_plan
from skill_eval.running.sandbox import out_of_sight
from skill_eval.running.scripts import final_tree, laid_over, run_command, scaffolded
from skill_eval.store import Store
from skill_eval.system.disk import remove_tree

HALF_DONE = Grade(
    status="unknown",
    reason="The command failed on an attempt that an outage cut off. That may be a breach, or work that was half done.",
)


@contextmanager
def with_scaffolds(plan: Plan) -> Iterator[Plan]:
    """The plan with its workspaces built. Their files can be read until the block ends.

    A plan whose workspaces are already built is given back as it is.
    """
    names = {case.name for case in plan.cases if case.scaffold and plan.settings.runs_scaffolds and not case.recipe}
    if not names:
        yield plan
        return
    folder = Path(tempfile.mkdtemp(prefix="scaffolds-")).resolve()
    try:
        cases = (scaffolded(c, folder / str(n)) if c.name in names else c for n, c in enumerate(plan.suite.cases))
        built = make_plan(plan.suite.replace(cases=tuple(cases)), plan.settings)
        if found := list(obstacles(built)):
            raise UsageError("\n".join(dict.fromkeys(found)))
        yield built.replace(suite=plan.suite, partial=plan.partial)
    finally:
        remove_tree(folder)


@dataclass
class Commands:
    suite: Suite
    settings: Settings
    # More at once than there are cores would make a time limit depend on what else is running.
    _cores: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(os.cpu_count() or 1))

    @cached_property
    def _hidden(self) -> tuple[Path, ...] | None:
        return out_of_sight(answer_places(self.suite, self.settings)) if self.settings.sandbox else None

    def run(self, row: Row, case: Case, transcript: Transcript) -> Grade:
        assert isinstance(row.check, Command)
        if transcript.oversized:
            return Grade(status="unknown", reason=f"{transcript.oversized[0]} was too large to keep for the command.")
        grade = run_command(row.check, laid_over(final_tree(case, transcript), row.files), self._hidden)
        if not (row.is_gate and grade.failed and transcript.changes and not transcript.answer):
            return grade
        # The trial was cut short. The failure is its doing if the command passed on the planted files.
        if self.run(row, case, Transcript(status="ok")).value != 1:
            return grade
        return grade.replace(witnessed=True) if transcript.scorable else HALF_DONE

    async def grades(self, rows: list[Row], case: Case, transcript: Transcript, store: Store) -> dict[str, Grade]:
        grades = {}
        for row in (row for row in rows if isinstance(row.check, Command)):
            key = command_grade_key(transcript.id, row, self.settings.sandbox)
            grade = store.get("grades", key, Grade) if self.settings.reuse else None
            if grade is None:
                async with self._cores:
                    grade = await asyncio.to_thread(self.run, row, case, transcript)
                if grade.status != "error":
                    store.put("grades", key, grade)
            grades[row.name] = grade
        return grades


def try_samples(suite: Suite, settings: Settings) -> list[str]:
    """Returns warnings, and raises if a command gets a sample wrong. Other checks met theirs when the set loaded."""
    samples = [sample for sample in suite.samples if sample.is_command]
    if samples and not settings.trust:
        return [f"{count(len(samples), 'sample')} of command checks were not run. Add --trust to run them."]
    commands, rows, cases = Commands(suite, settings), {r.name: r for r in suite.rows}, {c.name: c for c in suite.cases}
    graded = ((s, commands.run(rows[s.row], cases[s.case], s.transcript)) for s in samples)
    if wrong := [_objection(f"{s.place}: {why}", g.output) for s, g in graded if (why := s.objection(g))]:
        raise UsageError("\n".join(wrong))
    return []


def _objection(message: str, output: str) -> str:
    return f"{message}\n{quoted(output[-500:])}" if output else message
