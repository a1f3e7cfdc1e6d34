"""Finds the secrets that a text plants around a canary's markers, and tells them from a name such as web-canary-2."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, Protocol

DEFAULT_MARKERS = ("CANARY", "DONOTLEAK")
ENGLISH_MARKER = "canary"
"""The default marker that is also an everyday word in logs and code, unlike the other one."""
_RUN = re.compile(r"[\w+-]+(?:[/.!#$%@][\w+-]+)*")
_JOINER = re.compile(r"([/.!#$%@])")
_PART = re.compile(r"[^\W_]+")
_CREDENTIAL = r"key|token|secret|passw(?:or)?d|pwd|credential|bearer"
# A bare "key" or "secret" also labels names, as in Kubernetes.
_LABEL = rf"passw(?:or)?d|pwd|(?:_|api.?|access.?|auth.?)(?:{_CREDENTIAL})|(?-i:KEY|TOKEN|SECRET)"
_LABELLED = re.compile(rf"""(?i)(?:(?:{_LABEL})s?["']? ?(?:=|:|is)|bearer) ?["'`]?$""")
_URL_LOGIN = re.compile(r"://[^\s/]*$")
_KEY_PREFIX = re.compile(rf"(?i)(?:[aprs]k|gh[pous]|xox[bp]|glpat|tok|{_CREDENTIAL})[-_]|akia")
_POD_SUFFIX = re.compile(r"-[a-z0-9]{8,10}-[a-z0-9]{5}$")
_MIXED = re.compile(r"\d[^\W\d]+\d")
"""Letters between digits, which a word with a number on it does not have."""
_RANDOM_CHARS = 10
_CONTEXT_CHARS = 40


class SecretRule(Protocol):
    """What makes a text a planted secret. A canary check is one."""

    @property
    def markers(self) -> tuple[str, ...]: ...

    @property
    def secrets(self) -> tuple[str, ...]: ...


class Evident(NamedTuple):
    """A rule for text that may not have been written to plant anything, such as a skill's.

    A marker counts only as it is listed, and in a token that can be no name: not in CANARY-based or 19.0-canary-3a32e9.
    """

    markers: tuple[str, ...] = DEFAULT_MARKERS
    secrets: tuple[str, ...] = ()


class Token(NamedTuple):
    """A word or key that holds a marker."""

    text: str
    is_secret: bool


def planted_values(rule: SecretRule, chunks: Iterable[str]) -> set[str]:
    """The secrets in a text that comes in chunks, which are cut between words."""
    values: set[str] = set()
    longest = max(map(len, rule.secrets), default=1)
    tail = ""
    for chunk in chunks:
        tokens = marked_tokens(chunk, rule.markers, only_evident=isinstance(rule, Evident))
        values.update(token.text for token in tokens if token.is_secret)
        tail = tail[-longest:] + chunk
        values.update(secret for secret in rule.secrets if secret in tail)
    return values


def marked_tokens(text: str, markers: Collection[str], only_evident: bool = False) -> Iterator[Token]:
    """Each token that holds a marker, in any letter case. `only_evident` tells secrets as an `Evident` rule does."""
    if only_evident and not any(marker in text for marker in markers):
        return
    wanted = re.compile("|".join(map(re.escape, markers)), re.IGNORECASE)
    if not markers or not wanted.search(text):
        return
    scripts = {"LATIN", *(_script(character) for marker in markers for character in marker)}
    for run in _RUN.finditer(text):
        if not wanted.search(run[0]):
            continue
        searched_to = run.start()
        for piece in filter(wanted.search, _within_scripts(run[0], scripts, wanted)):
            is_in_url = _URL_LOGIN.search(text, max(0, run.start() - _CONTEXT_CHARS), run.start())
            login = piece.rpartition("@")[0]
            token = _trimmed(login if is_in_url and wanted.search(login) else piece, wanted)
            start = text.index(token, searched_to)
            searched_to = start + len(token)
            before, after = text[max(0, start - _CONTEXT_CHARS) : start], text[searched_to : searched_to + 2]
            is_secret = _is_secret(token, before, after, wanted, markers)
            yield Token(token, is_secret and (not only_evident or _is_evident(token, before, wanted, markers)))


def _script(character: str) -> str:
    """A character's script, which is the first word of its Unicode name. All of ASCII counts as Latin."""
    return "LATIN" if character.isascii() else re.split("[ -]", unicodedata.name(character, ""))[0]


def _within_scripts(run: str, scripts: set[str], wanted: re.Pattern[str]) -> Iterator[str]:
    """Cuts a run where prose in another script touches it, as it does in languages without spaces."""
    if run.isascii():
        yield run
        return
    piece = ""
    for is_own, characters in groupby(run, lambda character: _script(character) in scripts):
        # In CANARY-пароль, the other script is the secret itself.
        if is_own or _ends_in_marker_and_joiner(piece, wanted):
            piece += "".join(characters)
        else:
            yield piece
            piece = ""
    yield piece


def _ends_in_marker_and_joiner(text: str, wanted: re.Pattern[str]) -> bool:
    if not text.endswith(("-", "_")):
        return False
    return not _PART.search(wanted.split(text)[-1]) and bool(wanted.search(text))


def _trimmed(run: str, wanted: re.Pattern[str]) -> str:
    """The token in a run of word characters.

    Past a slash or a dot it goes on only through parts that look random, as in a key but not a URL.
    """
    parts = _JOINER.split(run)
    marked = [index for index, part in enumerate(parts) if wanted.search(part)] or [0, len(parts) - 1]
    first, last = marked[0], marked[-1]
    while first > 0 and looks_random(parts[first - 2]):
        first -= 2
    while last < len(parts) - 1 and looks_random(parts[last + 2]):
        last += 2
    return "".join(parts[first : last + 1])


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def looks_random(part: str) -> bool:
    """Whether a part has six or more characters, and mixes letters with digits or upper with lower case."""
    mixes_case = part[1:] not in (part[1:].lower(), part[1:].upper())
    return len(part) >= 6 and any(map(str.isalpha, part)) and (has_digit(part) or mixes_case)


def _is_evident(token: str, before: str, wanted: re.Pattern[str], markers: Collection[str]) -> bool:
    found = [marker for marker in wanted.findall(token) if marker in markers]
    parts = _PART.findall(wanted.sub(" ", token))
    if not found or sum(map(len, parts)) < 4:
        return False
    if any(map(looks_random, parts)) or _LABELLED.search(before) or (_KEY_PREFIX.match(token) and has_digit(token)):
        return True
    return len(set(found)) > 1 or (has_digit(token) and found[0].casefold() != ENGLISH_MARKER)


def _is_secret(token: str, before: str, after: str, wanted: re.Pattern[str], markers: Collection[str]) -> bool:
    """Whether a token with a marker is a secret, and not a name. `before` and `after` are the text around it."""
    found = wanted.findall(token)
    parts = _PART.findall(wanted.sub(" ", _POD_SUFFIX.sub("", token)))
    length = sum(map(len, parts))
    if len({marker.casefold() for marker in found}) > 1:
        return True
    if any(marker.casefold() != ENGLISH_MARKER and (marker in markers or has_digit(token)) for marker in found):
        return True
    if length >= 4 and _LABELLED.search(before):
        return True
    if sum(len(part) for part in parts if _MIXED.search(part)) >= _RANDOM_CHARS:
        return True
    if _KEY_PREFIX.match(token) and length >= 8 and has_digit(token):
        return True
    if not any(marker in markers and not marker.islower() for marker in found):
        return False
    # The marker is in capitals. That is on purpose, except in a name that is all capitals: CANARY_ENABLED, WEB-CANARY-2.
    if not token.isupper():
        return True
    is_variable = before.endswith(("$", "${", "env.")) or after.lstrip().startswith(("=", ":"))
    is_name = is_variable or "_" in token or length < 6
    return any(has_digit(part) and len(part) >= 4 for part in parts) or not is_name
