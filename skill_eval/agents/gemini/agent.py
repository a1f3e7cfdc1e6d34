"""The Agent protocol for Gemini CLI."""

import os
import shutil
from pathlib import Path

from skill_eval.agents.confined.access import Api
from skill_eval.agents.confined.agent import ConfinedAgent, confined_profile
from skill_eval.core.errors import UsageError

API_URL = "https://generativelanguage.googleapis.com"
INSTALL = "npm install -g @google/gemini-cli@0.72.0"


class GeminiCli(ConfinedAgent):
    # Its own default, `auto`, picks a model for each prompt, so two arms might not get the same one.
    profile = confined_profile("gemini", "Gemini CLI", "gemini-3.8-flash")
    driver = "skill_eval.agents.gemini.driver:GeminiDriver"
    built_in_skills = ("antigravity-support", "skill-creator")
    rules_file = "GEMINI.md"

    def command(self) -> tuple[str, ...]:
        if not (program := shutil.which("gemini")):
            raise UsageError(f"Gemini CLI is not on PATH. Install it: {INSTALL}")
        return (str(Path(program).absolute()), "--acp")

    def apis(self) -> dict[str, Api]:
        url = os.environ.get("GOOGLE_GEMINI_BASE_URL", "").rstrip("/") or API_URL
        for name in ("GEMINI_API_KEY", "GOOGLE_API_KEY"):
            if key := os.environ.get(name, "").strip():
                return {"": Api(url=url, key=key, source=name, fix=f"Check {name}.")}
        return {}

    def no_credentials_fix(self, model: str) -> str:
        return (
            "Set GEMINI_API_KEY. A Google login or Vertex AI works only with --agent 'acp:gemini --acp' --no-sandbox."
        )

    def private_paths(self) -> list[Path]:
        return [Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini", Path("/etc/gemini-cli")]
