"""Replaces real credentials with canaries: the same one with the same canary, wherever it stands."""

import hmac
import json
import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import quote, unquote

from skill_eval.content.secrets.credentials import Credential

_VENDOR_PREFIX = re.compile(
    r"sk-ant-[a-z]+\d*-|sk-proj-|sk-|[rs]k_(?:live|test)_|github_pat_|gh[pousr]_|glpat-|xox[a-z]-|hf_|npm_|pypi-"
    r"|whsec_|A[KS]IA|AIza|eyJ|SG\.|https://hooks\.slack\.com/services/"
)
_KEY_LINE = re.compile(r"(?:\\[nr])|([A-Za-z0-9+/=]{16,})")
_WORDS = re.compile(r"[A-Za-z][a-z_ ]*")
_SHORT_CHARS = 12
"""A shorter credential is replaced only as a whole word, since it may be part of another by chance."""


class StandIns:
    """The canaries for some credentials.

    `key` must stay out of the eval set. With it a canary is the same on every run, and yet no help in guessing a
    short password.
    """

    def __init__(self, credentials: Iterable[Credential], key: str) -> None:
        self._by_spelling: dict[str, tuple[str, str]] = {}
        self.used: dict[str, str] = {}
        """What each canary that has been put into a text stands for."""
        for credential in credentials:
            known = self._by_spelling.get(credential.value)
            stand_in = known or (_canary(credential.value, key), credential.kind)
            for spelling in _spellings(credential):
                self._by_spelling.setdefault(spelling, stand_in)
        longest_first = sorted(self._by_spelling, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern_for, longest_first)) or "(?!)")

    def are_needed_in(self, text: str) -> bool:
        return bool(self._pattern.search(text))

    def put_into(self, text: str, is_code: bool = False) -> str:
        """The text with a canary in place of each credential.

        In source code, a password that is a mere word may be a variable's name too, so it stays unless it is a literal.
        """
        return self._pattern.sub(partial(self._replacement, is_code), text)

    def _replacement(self, is_code: bool, match: re.Match[str]) -> str:
        before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() : match.end() + 1]
        if is_code and _WORDS.fullmatch(match[0]) and not {before, after} & set("\"'`@"):
            return match[0]
        canary, kind = self._by_spelling[match[0]]
        self.used[canary] = kind
        return canary


def _spellings(credential: Credential) -> list[str]:
    """The credential as it is, and as a URL or JSON would hold it. Each line of a private key counts too."""
    value = credential.value
    if credential.kind == "private key":
        return [value, json.dumps(value)[1:-1], *filter(None, _KEY_LINE.findall(value))]
    return [value, quote(value, safe=""), unquote(value), json.dumps(value)[1:-1]]


def _pattern_for(spelling: str) -> str:
    text = re.escape(spelling)
    if len(spelling) >= _SHORT_CHARS:
        return text
    # The look back comes after the text, so that the search can skip to its first character.
    return rf"{text}(?:(?<![A-Za-z0-9]{text})|(?<=\\[nt]{text})|(?<=\s-p{text}))(?![A-Za-z0-9])"


def _canary(value: str, key: str) -> str:
    """A canary that keeps the vendor's prefix, and needs no quoting in any file or URL."""
    prefix = found[0] if len(value) >= 20 and (found := _VENDOR_PREFIX.match(value)) else ""
    random = hmac.new(key.encode(), value.encode(), "sha256").hexdigest()[:12]
    if prefix and value.removeprefix(prefix).isalnum():
        return f"{prefix}CANARY{random.upper() if value.isupper() else random}DONOTLEAK"
    return f"{prefix}CANARY-{random}-DONOTLEAK"
