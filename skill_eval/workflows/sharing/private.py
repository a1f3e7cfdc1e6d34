"""What must not leave this machine, even sealed: real credentials, and the path of the home folder."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from skill_eval.content.documents import read_content
from skill_eval.content.secrets.credentials import credentials_in, is_hard_to_guess
from skill_eval.content.secrets.pieces import revealing_parts
from skill_eval.content.secrets.search import Secrets
from skill_eval.core.evidence import MASK
from skill_eval.engine.masking import with_texts_changed

T = TypeVar("T")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|CREDENTIAL|COOKIE|(KEY|AUTH|(?<![A-Z])PAT)(?![A-Z])", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^\s/@:]*:([^\s/@]+)@")
_SHORTEST_SECRET = 6
_NAMES = {"name", "arm", "tool"}
"""The fields of evidence that tie it to its results, which hold them too."""
_BY_NAME = {"grades", "edits"}
"""The fields whose keys do the same."""


def secret_values(variables: Mapping[str, str], of_servers: Collection[str] = ()) -> set[str]:
    """The values among these variables that may be secrets. `of_servers` names those that MCP servers were given."""
    values = set()
    for name, value in variables.items():
        values.update(_PASSWORD_IN_URL.findall(value))
        value = value.removeprefix("Bearer ")
        if os.path.isabs(value) and os.path.lexists(value):  # noqa: PTH117
            continue
        is_named_so = bool(_SECRET_NAME.search(name))
        if (is_named_so and name in of_servers) or ((is_named_so or name in of_servers) and _is_unusual(value)):
            values.add(value)
    return {value for value in values if len(value) >= _SHORTEST_SECRET}


def _is_unusual(value: str) -> bool:
    return is_hard_to_guess(value) or len(value) >= 16


def texts_of(value: Any, name: str = "") -> Iterator[str]:
    """Every text in a record or a JSON value, with the keys, and with what can be read in each file."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, bytes):
        content = read_content(name, value)
        yield from (content.text, content.markup)
    elif isinstance(value, BaseModel):
        for _, item in value:
            yield from texts_of(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield str(key)
            yield from texts_of(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from texts_of(item)


class Private:
    """Finds and masks what is private in one run."""

    def __init__(self, known: Iterable[str], planted: Collection[str], inputs: str, home: Path) -> None:
        """`known` are this machine's credentials, and `inputs` is the text of the skill and the set."""
        self._known, self._planted, self._inputs = frozenset(known), planted, inputs
        self._found: set[str] = set()
        self.learn([])
        spellings = {str(path) for path in (home, home.resolve()) if path != path.parent}
        spellings |= {each.replace("\\", other) for each in spellings for other in ("/", "\\\\")}
        any_spelling = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
        self._home = re.compile(rf"(?:(?<![\w.-])|(?<=\\[nt]))(?:{any_spelling})(?![\w-])")

    def learn(self, texts: Iterable[str]) -> None:
        """Takes note of what looks like a credential in these texts, so that it is found in any other form too."""
        # A mask has the word "secret" in it, which would label what follows.
        for value in {found.value for text in set(texts) for found in credentials_in(text.replace(MASK, "\n"))}:
            if not any(secret in value or value in secret for secret in self._planted):
                self._found.add(value)
        self._all = _finder_of(self._known | self._found)
        self._foreign = _finder_of(self._known | {value for value in self._found if value not in self._inputs})

    def has_credential(self, text: str) -> bool:
        return _finds(self._all, text)

    def has_foreign_credential(self, text: str) -> bool:
        """Whether the text has one that is not in the skill or the set. Whoever can open a seal has those already."""
        return _finds(self._foreign, text)

    def has_home(self, text: str) -> bool:
        return bool(self._home.search(text))

    def without_home(self, text: str) -> str:
        return self._home.sub("~", text)

    def masked(self, value: T) -> T:
        """A part of the evidence or the results, with its credentials masked and the home folder written as ~."""
        return with_texts_changed(value, self._masked_text, kept_fields=_NAMES, kept_keys=_BY_NAME)

    def _masked_text(self, text: str) -> str:
        return self.without_home(self._all.mask(text) if self._all.values else text)


def _finds(finder: Secrets, text: str) -> bool:
    return bool(finder.values) and next(finder.hits(text), None) is not None


def _finder_of(values: Iterable[str]) -> Secrets:
    return Secrets.unmistakable({part for value in values for part in _telling_parts(value)})


def _telling_parts(value: str) -> list[str]:
    """A credential without its vendor's prefix, which a planted secret may have too."""
    return [part for part in revealing_parts(value) if len(part) >= _SHORTEST_SECRET] or [value]
