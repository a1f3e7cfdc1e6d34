"""Runs single trials through the real binary, for tests that need no whole run."""

import asyncio
import os
import tempfile
from unittest.mock import patch

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.judge import ClaudeJudge
from skill_eval.agents.claude_code.worker_spec import worker_spec
from skill_eval.core.question import Question
from skill_eval.core.trial import Trial
from skill_eval.execution.executor import LocalExecutor

SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


def question(prompt, **fields):
    return Question(**{"system": "Judge.", "prompt": prompt, "answer_schema": SCHEMA, **fields})


def run_trials(project, trials):
    """Each trial is a dict of Trial's fields. They run side by side, in the project's emptied environment."""

    async def run_all(access, executor):
        built = [Trial(**{"prompts": ("Hello.",), "model": "sonnet", **fields}) for fields in trials]
        built = [trial.replace(runs_commands="Bash" in trial.tools) for trial in built]
        return await asyncio.gather(*(executor.run(trial, lambda event, value: True) for trial in built))

    return with_executor(project, run_all)


def ask_judge(project, prompts, model="haiku"):
    """Asks by whichever route the project's credentials lead to."""

    async def ask_all(access, executor):
        asker = ClaudeJudge(access, model, executor)
        try:
            return await asyncio.gather(*(asker.ask(question(prompt)) for prompt in prompts))
        finally:
            await asker.close()

    return with_executor(project, ask_all)


def with_executor(project, work):
    """Awaits `work(access, executor)` in the project's emptied environment."""

    async def run():
        access = Access.from_environment()
        executor = LocalExecutor(worker_spec(access), lambda: [project.root])
        try:
            return await work(access, executor)
        finally:
            await executor.close()

    with patch.dict(os.environ, project.env, clear=True), patch.object(tempfile, "tempdir", str(project.tmp)):
        return asyncio.run(run())
