"""The environment variables that real MCP servers get from the machine, and which of them are secrets."""

import os
import re
from collections.abc import Mapping
from typing import Any

from skill_eval.core.servers import VARIABLE, texts_in, with_texts_changed
from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial
from skill_eval.execution.variables import system_variables, variables_matching

INHERITED = re.compile(
    r"HOME|USERPROFILE|APPDATA|LOCALAPPDATA|XDG_\w+|DOCKER_(HOST|CONTEXT|CONFIG)|(NPM_CONFIG|PIP|UV)_\w+"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE"
)
"""What launchers such as npx, uvx and docker need in order to work as they do in the user's shell."""
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|CREDENTIAL|COOKIE|(KEY|AUTH|(?<![A-Z])PAT)(?![A-Z])", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^\s/@:]*:([^\s/@]+)@")
_SHORTEST_SECRET = 6
_LONGEST_PLAIN_VALUE = 15


def with_server_variables(trial: Trial) -> Trial:
    """The trial with this machine's values of the variables that its servers inherit or name."""
    if not trial.servers:
        return trial
    named = {name: os.environ[name] for server in trial.servers for name in server.variables if name in os.environ}
    return trial.replace(server_variables=variables_matching(INHERITED, os.environ) | named)


class ServerSecrets:
    """Replaces the value of each variable that may be a secret with its name."""

    def __init__(self, trial: Trial) -> None:
        named = {name for server in trial.servers for name in server.variables}
        headers = "\n".join(texts_in([server.definition.get("headers") for server in trial.servers]))
        in_headers = {match["name"] for match in VARIABLE.finditer(headers)}
        names: dict[str, str] = {}
        for name, value in trial.server_variables.items():
            if name in trial.variables or name in system_variables():
                continue
            is_long = name in named and len(value) > _LONGEST_PLAIN_VALUE and not os.path.isdir(value)  # noqa: PTH112
            if is_long or name in in_headers or _SECRET_NAME.search(name):
                names[value] = f"${{{name}}}"
            names |= dict.fromkeys(_PASSWORD_IN_URL.findall(value), "[hidden]")
        longest_first = sorted(names, key=len, reverse=True)
        self._names = {value: names[value] for value in longest_first if len(value) >= _SHORTEST_SECRET}

    def hidden_in(self, value: Any) -> Any:
        """A text, or any other JSON value, without the secrets."""
        return with_texts_changed(value, self._hide) if self._names else value

    def hidden_in_transcript(self, transcript: Transcript) -> Transcript:
        """Also covers what does not pass through the agent's output: its files, and its calls of mocks."""
        if not self._names:
            return transcript
        return transcript.replace(
            error=self._hide(transcript.error),
            mock_calls=transcript.mock_calls and tuple(map(self._hide, transcript.mock_calls)),
            changes=self._hide_in_files(transcript.changes),
            checkpoints=tuple(map(self._hide_in_files, transcript.checkpoints)),
        )

    def _hide_in_files(self, files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
        hidden = dict(files)
        for value, name in self._names.items():
            secret = os.fsencode(value)
            hidden = {path: data and data.replace(secret, name.encode()) for path, data in hidden.items()}
        return hidden

    def _hide(self, text: str) -> str:
        for value, name in self._names.items():
            text = text.replace(value, name)
        return text
