"""One agent's real program, a project and a scripted server, for tests that must hold for every agent."""

import asyncio
import os
import tempfile
from contextlib import chdir, contextmanager
from unittest.mock import patch

from skill_eval.agents.registry import agent_for, profile_of
from skill_eval.core.files import Blob
from skill_eval.core.settings import Settings
from skill_eval.core.trial import Trial
from tests.support.vendors.errors import ANTHROPIC, GOOGLE, OPENAI
from tests.support.vendors.programs import equip, for_messages_api

READ_TOOLS = ("Read", "Glob", "Grep")
ALL_TOOLS = (*READ_TOOLS, "Write", "Edit", "Bash")


def tree(files):
    return {path: Blob.of(text) for path, text in files.items()}


class Bench:
    def __init__(self, agent, project, server, vendors):
        self.agent, self.project, self._is_claude = agent, project, agent == "claude"
        self.server = server if self._is_claude else vendors
        self.errors = {"claude": ANTHROPIC, "gemini": GOOGLE}.get(agent, OPENAI)
        self.default_model = profile_of(agent).default_model
        equip(project, vendors, agent)
        if not self._is_claude:
            del project.env["ANTHROPIC_API_KEY"]

    def script(self, respond):
        """`respond` answers each request in the terms of script.py."""
        self.server.agent = for_messages_api(respond) if self._is_claude else respond

    @property
    def requests(self):
        return self.server.agent_requests

    def run(self, *flags, **options):
        """`skill-eval run terse --json` on this agent."""
        return self.project.run("--agent", self.agent, *flags, **options)

    def trial(self, listener=lambda event, value: True, **fields):
        return self.trials([fields], listener)[0]

    def trials(self, trials, listener=lambda event, value: True):
        """Runs these side by side through the Agent protocol. Each is a dict of Trial's fields."""

        async def run_all(agent, connection):
            usual = {"prompts": ("Hello.",), "tools": READ_TOOLS, "agent": agent.profile.name, "timeout_s": 200}
            usual["model"] = connection.model_id("sonnet")
            built = [Trial(**usual | fields) for fields in trials]
            built = [trial.replace(runs_commands="Bash" in trial.tools) for trial in built]
            async with connection.runners(lambda: [self.project.root]) as runners:
                (turn := asyncio.get_running_loop().create_future()).set_result(None)
                return await asyncio.gather(*(runners.executor.run(trial, listener, turn) for trial in built))

        with self._emptied_environment():
            agent = agent_for(Settings.of(agent=self.agent))
            with agent.connect(print) as connection:
                return asyncio.run(run_all(agent, connection))

    @contextmanager
    def _emptied_environment(self):
        project = self.project
        with (
            patch.dict(os.environ, project.env, clear=True),
            patch.object(tempfile, "tempdir", str(project.tmp)),
            chdir(project.root),
        ):
            yield
