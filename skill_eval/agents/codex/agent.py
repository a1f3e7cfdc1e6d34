"""The Agent protocol for Codex."""

import json
import os
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skill_eval.agents.confined.access import Api
from skill_eval.agents.confined.agent import ConfinedAgent, confined_profile
from skill_eval.core.errors import UsageError, short_path

API_URL, LOGIN_URL = "https://api.openai.com/v1", "https://chatgpt.com/backend-api/codex"
_INSTALL = 'Codex is not installed. In the clone of skill-eval, run: pip install ".[codex]"'


class Codex(ConfinedAgent):
    profile = confined_profile("codex", "Codex", "gpt-6.2-sol", has_effort=True)
    driver = "skill_eval.agents.codex.driver:CodexDriver"
    built_in_skills = ("imagegen", "openai-docs", "skill-creator", "skill-installer")

    def command(self) -> tuple[str, ...]:
        """The SDK's own Codex. It is found without importing the SDK, which takes a second."""
        spec = find_spec("openai_codex") and find_spec("codex_cli_bin")
        if not (spec and spec.origin):
            raise UsageError(_INSTALL)
        binary = Path(spec.origin).resolve().parent / "bin" / ("codex.exe" if os.name == "nt" else "codex")
        return (str(binary), "app-server", "--listen", "stdio://")

    def version(self) -> str:
        self.command()
        return metadata.version("openai-codex-cli-bin")

    def apis(self) -> dict[str, Api]:
        url = os.environ.get("OPENAI_BASE_URL", "").rstrip("/")
        if key := os.environ.get("OPENAI_API_KEY", "").strip():
            return {"": Api(url=url or API_URL, key=key, source="OPENAI_API_KEY", fix="Check OPENAI_API_KEY.")}
        source, fix = "Codex's stored login", "Renew the login: codex login"
        login = _stored_login()
        tokens = login.get("tokens")
        if isinstance(tokens, dict) and tokens.get("access_token") and login.get("auth_mode") != "apikey":
            account = {"ChatGPT-Account-ID": str(tokens["account_id"])} if tokens.get("account_id") else {}
            return {
                "": Api(url=url or LOGIN_URL, key=str(tokens["access_token"]), headers=account, source=source, fix=fix)
            }
        if stored_key := login.get("OPENAI_API_KEY"):
            return {"": Api(url=url or API_URL, key=str(stored_key), source=source, fix=fix)}
        return {}

    def no_credentials_fix(self, model: str) -> str:
        return "Set OPENAI_API_KEY. Or log in, and have Codex keep the login in a file: codex login -c cli_auth_credentials_store=file"

    def private_paths(self) -> list[Path]:
        return [_config_folder(), Path("/etc/codex")]


def _config_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _stored_login() -> dict[str, Any]:
    path = _config_folder() / "auth.json"
    try:
        login = json.loads(path.read_bytes()) if path.is_file() else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{short_path(path)} cannot be read ({error}). Log in again: codex login") from None
    return login if isinstance(login, dict) else {}
