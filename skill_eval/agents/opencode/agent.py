"""The Agent protocol for OpenCode."""

import shutil
from pathlib import Path

from skill_eval.agents.confined.access import Access, Api
from skill_eval.agents.confined.agent import ConfinedAgent, confined_profile
from skill_eval.agents.opencode.providers import KNOWN, Providers, config_folder, data_folder
from skill_eval.core.errors import UsageError
from skill_eval.core.record import digest
from skill_eval.core.settings import Settings

INSTALL = "npm install -g opencode-ai@1.19.5"


class OpenCode(ConfinedAgent):
    profile = confined_profile("opencode", "OpenCode", "openai/gpt-6.1-sol")
    driver = "skill_eval.agents.opencode.driver:OpenCodeDriver"
    built_in_skills = ("customize-opencode",)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._providers = Providers()
        if self._providers.model:
            self.profile = self.profile.replace(default_model=self._providers.model)

    def command(self) -> tuple[str, ...]:
        if not (program := shutil.which("opencode")):
            raise UsageError(f"OpenCode is not on PATH. Install it: {INSTALL}")
        if not shutil.which("rg"):
            raise UsageError("OpenCode needs ripgrep, which is not on PATH. Install it: sudo apt-get install ripgrep")
        return (str(Path(program).absolute()), "acp")

    def apis(self) -> dict[str, Api]:
        return self._providers.apis

    def access(self) -> Access:
        return super().access().replace(providers=self._providers.descriptions)

    def endpoint(self) -> dict[str, str]:
        """It leaves out the usual addresses, so that a key for a further provider does not change the store's keys."""
        usual = {known.url for known in KNOWN.values()}
        urls = {name: api.url for name, api in self.apis().items() if api.url not in usual}
        return urls | {"providers": digest(self._providers.descriptions)}

    def api_model(self, model: str) -> str:
        return model.partition("/")[2]

    def no_credentials_fix(self, model: str) -> str:
        provider = model.partition("/")[0]
        if known := KNOWN.get(provider):
            return f"Set {known.key_variables[0]} for {model}, or choose another provider with --model PROVIDER/MODEL."
        return f"Give provider.{provider}.options a baseURL and an apiKey in OpenCode's configuration."

    def private_paths(self) -> list[Path]:
        return [config_folder(), data_folder(), Path("/etc/opencode")]

    def _why_no_model(self, model: str, written: str) -> str | None:
        provider, _, name = model.partition("/")
        if provider and name:
            return None
        return f"{written} names no provider. OpenCode takes PROVIDER/MODEL, such as {OpenCode.profile.default_model}."
