"""Runs single trials through the real binary, for tests that need no whole run."""

import asyncio
import os
import tempfile
from unittest.mock import patch

from skill_eval.model.trial import Trial
from skill_eval.running.access import Access
from skill_eval.running.executor import LocalExecutor


def run_trials(project, trials):
    """Each trial is a dict of Trial's fields. They run side by side, in the project's emptied environment."""

    async def run_all():
        executor = LocalExecutor(Access.from_environment(), lambda: [project.root])
        try:
            built = [Trial(**{"prompts": ("Hello.",), "model": "sonnet", **fields}) for fields in trials]
            return await asyncio.gather(*(executor.run(trial, lambda event, value: True) for trial in built))
        finally:
            await executor.close()

    with patch.dict(os.environ, project.env, clear=True), patch.object(tempfile, "tempdir", str(project.tmp)):
        return asyncio.run(run_all())
