"""How the model is reached, and which of the caller's environment variables a trial may inherit."""

import json
import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from skill_eval.agents.shared.redaction import without_credentials
from skill_eval.core.model_names import ALIASES, alias_of, without_context_size
from skill_eval.execution.variables import system_variables, variables_matching

_NETWORK = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|CLAUDE_CODE_CLIENT_(CERT|KEY|KEY_PASSPHRASE)"
    r"|CLAUDE_CODE_CERT_STORE|API_TIMEOUT_MS"
)
_HOME = re.compile(r"HOME|USERPROFILE|APPDATA|LOCALAPPDATA|XDG_CONFIG_HOME|CLAUDE_CONFIG_DIR")
_TOKENS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_GATEWAY = re.compile(
    r"ANTHROPIC_(BASE_URL|CUSTOM_HEADERS|BETAS|PROFILE|CONFIG_DIR|WORKSPACE_ID|ORGANIZATION_ID|SMALL_FAST_MODEL)"
    r"|ANTHROPIC_DEFAULT_\w+_MODEL\w*|CLAUDE_CODE_(DISABLE_EXPERIMENTAL_BETAS|USE_GATEWAY|API_KEY_HELPER_TTL_MS)"
)
LISTING_VARIABLE, LISTING_SETTING = "SLASH_COMMAND_TOOL_CHAR_BUDGET", "skillListingBudgetFraction"
"""Either sets how much room Claude Code gives to the descriptions of skills."""
_SECRET = re.compile(r"KEY(_ID)?$|TOKEN|SECRET|PASS(WORD|PHRASE)")
_PROVIDER_SWITCH = re.compile(r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_AWS|ANTHROPIC_GOOGLE_CLOUD)")
_PROVIDER = re.compile(
    r"(AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|VERTEX_REGION)_\w+|CLAUDE_CODE_SKIP_\w+_AUTH"
    r"|ANTHROPIC_(BEDROCK|VERTEX|FOUNDRY|AWS|GOOGLE_CLOUD)_\w+"
)
_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")

NO_CREDENTIALS_FIX = (
    "Set ANTHROPIC_API_KEY (or your cloud provider's Claude Code variables). "
    "A run with --local needs no account, and tries a small open model."
)


@dataclass(frozen=True)
class Access:
    credentials: dict[str, str] = field(repr=False)
    """Variables that say where the model is and who is asking. Bash never sees them."""
    helpers: dict[str, str] = field(default_factory=dict)
    """Settings that name a program which fetches credentials."""
    listing_fraction: float | None = None

    @classmethod
    def from_environment(cls) -> Self:
        """Trials do not load the user's settings, so the part of them that authenticates is carried over."""
        settings = _user_settings()
        configured = settings.get("env")
        # As in Claude Code, settings.json wins over the shell.
        variables = {**os.environ, **(configured if isinstance(configured, dict) else {})}
        fraction = settings.get(LISTING_SETTING)
        variables = {name: str(value) for name, value in variables.items() if value}
        switches = [
            name
            for name, value in variables.items()
            if _PROVIDER_SWITCH.fullmatch(name) and value.lower() not in ("0", "false")
        ]
        return cls(
            credentials={
                name: value
                for name, value in variables.items()
                if name in (*_TOKENS, *switches, LISTING_VARIABLE)
                or _GATEWAY.fullmatch(name)
                or _NETWORK.fullmatch(name.upper())
                or (switches and _PROVIDER.fullmatch(name))
            },
            helpers={name: settings[name] for name in _HELPERS if isinstance(settings.get(name), str)},
            listing_fraction=fraction if isinstance(fraction, int | float) else None,
        )

    @property
    def provider(self) -> str | None:
        return next(filter(_PROVIDER_SWITCH.fullmatch, self.credentials), None)

    @property
    def has_api_key(self) -> bool:
        return "ANTHROPIC_API_KEY" in self.credentials and not self.provider

    @property
    def source(self) -> str | None:
        """The variable or setting that authenticates; None leaves only a stored login."""
        return self.provider or next(
            (name for name in (*_TOKENS, *_HELPERS, "ANTHROPIC_PROFILE") if name in self.credentials | self.helpers),
            None,
        )

    @property
    def needs_home(self) -> bool:
        """Whether trials need the real home folder, for a stored login, a helper or a cloud provider's profile."""
        if self.provider or self.helpers or "ANTHROPIC_PROFILE" in self.credentials:
            return True
        return not any(name in self.credentials for name in _TOKENS)

    @property
    def endpoint(self) -> dict[str, str]:
        """Whatever decides which model answers, and which skills it is told of. It is part of every store key."""
        deciding = re.compile(r"\w+_BASE_URL|CLAUDE_CODE_USE_\w+|\w+_MODEL|" + LISTING_VARIABLE)
        listing = {LISTING_SETTING: str(self.listing_fraction)} if self.listing_fraction else {}
        return {name: value for name, value in self.credentials.items() if deciding.fullmatch(name)} | listing

    def model_id(self, model: str) -> str:
        """The name under which a model is run and recorded."""
        if self.provider:
            return model
        if model in ALIASES:
            return self.credentials.get(f"ANTHROPIC_DEFAULT_{model.upper()}_MODEL", ALIASES[model])
        return model

    def api_model(self, model: str) -> str:
        """The id that Claude Code sends to the API for that name."""
        if (alias := alias_of(model)) is None:
            return without_context_size(model)
        return without_context_size(self.credentials.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL", ALIASES[alias]))

    @property
    def custom_headers(self) -> dict[str, str]:
        lines = (line.partition(":") for line in self.credentials.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
        return {name.strip(): value.strip() for name, _, value in lines if name.strip()}

    def redact(self, text: str) -> str:
        """The text without credentials, which an error from a gateway or a proxy can repeat."""
        secrets = [value for name, value in self.credentials.items() if _SECRET.search(name)]
        secrets += [value.removeprefix("Bearer ") for value in self.custom_headers.values()]
        return without_credentials(text, secrets, r"sk-ant-[\w-]+")

    def environment(self, home: Path) -> dict[str, str]:
        """All of the worker's variables. The SDK passes its whole environment on, and cannot remove one."""
        empty = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home))
        homes = variables_matching(_HOME, os.environ) if self.needs_home else empty
        return system_variables() | homes | self.credentials


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def private_paths() -> list[Path]:
    """Claude Code's own settings and credentials. Neither trials nor a set's commands may read them."""
    return [config_folder()]


def _user_settings() -> dict[str, Any]:
    try:
        settings = json.loads((config_folder() / "settings.json").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def bundled_binary() -> Path:
    """The path of the SDK's Claude Code. It is found without importing the SDK, which takes a second."""
    spec = find_spec("claude_agent_sdk")
    package = Path(spec.origin).parent if spec and spec.origin else Path()
    return package / "_bundled" / ("claude.exe" if os.name == "nt" else "claude")


def cli_version() -> str:
    path = bundled_binary().with_name("claude.version")
    return path.read_text(encoding="utf-8").split()[0] if path.is_file() else "unknown"
