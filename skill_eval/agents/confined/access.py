"""How an agent's program is started, and how its model is reached."""

import os
import re
from collections.abc import Iterable, Mapping

from pydantic import Field

from skill_eval.agents.shared.redaction import without_credentials
from skill_eval.core.record import Record
from skill_eval.execution.variables import variables_matching

ACCESS_VARIABLE = "SKILL_EVAL_ACCESS"
"""Carries the Access to the worker process, which removes it. On a command line, any user could read it."""
_NETWORK = re.compile(r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS")
_VENDORS_KEYS = r"\bsk-[\w*-]{8,}|\bAIza[\w-]{20,}"


class Api(Record):
    """A model's API, with the credentials that the relay adds to each request."""

    url: str
    key: str = Field(repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    source: str
    """Where the key is from, such as the name of a variable."""
    fix: str
    """What to do if the API rejects the key."""


class Access(Record):
    name: str
    """The program, as messages call it."""
    command: tuple[str, ...]
    apis: dict[str, Api] = {}
    """By provider, for an agent whose models are written as PROVIDER/MODEL. Any other has its one API under ''."""
    network: dict[str, str] = Field(default={}, repr=False)
    """The variables that name proxies and certificates."""
    variables: dict[str, str] = Field(default={}, repr=False)
    """For a program that reaches its model by itself, the user's whole environment."""
    providers: dict[str, dict[str, object]] = {}
    """What the program has to know of each provider besides its address."""

    def api_for(self, model: str) -> Api | None:
        return api_for(model, self.apis)

    def redact(self, text: str) -> str:
        secrets = (value for name, value in self.variables.items() if re.search("KEY|TOKEN|SECRET|PASSWORD", name))
        return redacted(text, self.apis, secrets)


def network_variables() -> dict[str, str]:
    return variables_matching(_NETWORK, os.environ)


def api_for(model: str, apis: Mapping[str, Api]) -> Api | None:
    return apis.get("") or apis.get(model.partition("/")[0])


def redacted(text: str, apis: Mapping[str, Api], more_secrets: Iterable[str] = ()) -> str:
    secrets = (secret for api in apis.values() for secret in (api.key, *api.headers.values()))
    return without_credentials(text, [*secrets, *more_secrets], _VENDORS_KEYS)
