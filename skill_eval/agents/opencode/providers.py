"""The user's providers, from OpenCode's configuration and logins. A trial gets nothing else of those files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import json5

from skill_eval.agents.confined.access import Api
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.files import as_text


@dataclass(frozen=True)
class KnownProvider:
    url: str
    key_variables: tuple[str, ...]
    url_variable: str = ""
    url_suffix: str = ""
    """What OpenCode expects after the address in that variable."""


KNOWN = {
    "openai": KnownProvider("https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL"),
    "anthropic": KnownProvider("https://api.anthropic.com/v1", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", "/v1"),
    "google": KnownProvider(
        "https://generativelanguage.googleapis.com/v1beta",
        ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "/v1beta",
    ),
    "openrouter": KnownProvider("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "opencode": KnownProvider("https://opencode.ai/zen/v1", ("OPENCODE_API_KEY",)),
}
_NO_KEY = "none"
"""Sent to a server that the configuration names without a key, such as one on this machine."""


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


def data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"


class Providers:
    def __init__(self) -> None:
        files = [config_folder() / name for name in ("opencode.json", "opencode.jsonc")]
        files += map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG")]))
        layers = [*map(_read, files), _parsed(os.environ.get("OPENCODE_CONFIG_CONTENT", ""), "OPENCODE_CONFIG_CONTENT")]
        self.model = next((str(layer["model"]) for layer in reversed(layers) if layer.get("model")), None)
        self._configured: dict[str, dict[str, Any]] = {}
        for layer in layers:
            for name, entry in _table(layer, "provider").items():
                earlier = self._configured.get(name, {})
                if isinstance(entry, dict):
                    options = _table(earlier, "options") | _table(entry, "options")
                    self._configured[name] = earlier | entry | {"options": options}
        self._logins = _read(data_folder() / "auth.json")

    @property
    def descriptions(self) -> dict[str, dict[str, object]]:
        """For each configured provider, the kind of its API and its models."""
        kept = ("npm", "name", "models")
        return {name: {key: entry[key] for key in kept if key in entry} for name, entry in self._configured.items()}

    @property
    def apis(self) -> dict[str, Api]:
        return {name: api for name in {*KNOWN, *self._configured} if (api := self._api(name))}

    def _api(self, name: str) -> Api | None:
        options, login = _table(self._configured.get(name, {}), "options"), _table(self._logins, name)
        known = KNOWN.get(name, KnownProvider("", ()))
        configured_url = _filled(options.get("baseURL", ""))
        from_variable = os.environ.get(known.url_variable, "").rstrip("/")
        url = configured_url or (from_variable and from_variable + known.url_suffix) or known.url
        keys = {"OpenCode's configuration": _filled(options.get("apiKey", ""))}
        keys |= {variable: os.environ.get(variable, "").strip() for variable in known.key_variables}
        keys["OpenCode's stored key"] = str(login.get("key", ""))
        keys["a configuration that names no key"] = _NO_KEY if configured_url else ""
        source = next((source for source, key in keys.items() if key), None)
        if not (url and source):
            return None
        headers = {header: _filled(value) for header, value in _table(options, "headers").items()}
        return Api(url=url.rstrip("/"), key=keys[source], headers=headers, source=source, fix=f"Check {source}.")


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := parent.get(key), dict) else {}


def _filled(value: object) -> str:
    """The value with OpenCode's {env:NAME} and {file:PATH} filled in."""

    def content(found: re.Match[str]) -> str:
        if found[1] == "env":
            return os.environ.get(found[2], "")
        path = config_folder() / Path(found[2]).expanduser()
        return as_text(path.read_bytes()).strip() if path.is_file() else ""

    return re.sub(r"\{(env|file):([^}]+)\}", content, str(value or ""))


def _read(path: Path) -> dict[str, Any]:
    return _parsed(as_text(path.read_bytes()), short_path(path)) if path.is_file() else {}


def _parsed(text: str, where: str) -> dict[str, Any]:
    try:
        value = json5.loads(text) if text.strip() else {}
    except ValueError as error:
        place = str(error).replace("<string>:", "line ")
        raise UsageError(f"{where} is not valid JSON ({place}). Mend it.") from None
    return value if isinstance(value, dict) else {}
