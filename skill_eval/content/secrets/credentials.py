"""Finds real credentials in a text: by a vendor's format, by their place in a URL or a header, or by their label."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from detect_secrets.plugins.aws import AWSKeyDetector
from detect_secrets.plugins.discord import DiscordBotTokenDetector
from detect_secrets.plugins.github_token import GitHubTokenDetector
from detect_secrets.plugins.mailchimp import MailchimpDetector
from detect_secrets.plugins.sendgrid import SendGridDetector
from detect_secrets.plugins.slack import SlackDetector
from detect_secrets.plugins.square_oauth import SquareOAuthDetector
from detect_secrets.plugins.stripe import StripeDetector
from detect_secrets.plugins.twilio import TwilioKeyDetector

from skill_eval.content.secrets.markers import has_digit, looks_random


class Credential(NamedTuple):
    value: str
    kind: str
    """What it is, in words that give nothing of it away."""


# detect-secrets' other detectors report a line and not a value, or also match the hashes in a lock file.
_DETECTORS = (
    AWSKeyDetector,
    DiscordBotTokenDetector,
    GitHubTokenDetector,
    MailchimpDetector,
    SendGridDetector,
    SlackDetector,
    SquareOAuthDetector,
    StripeDetector,
    TwilioKeyDetector,
)
_FORMATS = {
    "JSON Web Token": r"eyJ[\w=-]{8,1000}+(?:\.[\w=-]{8,}+)+",
    "API key": r"(?:sk-|[rs]k_(?:live|test)_|AIza|gsk_|xai-)(?=[\w-]{0,200}\d)[\w-]{20,}",
    "access token": r"(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|xox[a-z]-|xapp-|whsec_|ya29\.)(?=[\w-]{0,200}\d)[\w-]{20,}",
}
"""The formats that detect-secrets lacks, knows at one length only, or is slow to search for in base64."""
_VENDOR_TOKENS = [
    # A token goes on to the end of its word, even where that is longer than the format says.
    (kind, re.compile(rf"(?:{pattern})[\w-]*", flags & ~re.UNICODE | re.ASCII))
    for kind, pattern, flags in (
        *((str(d().secret_type), p.pattern.removeprefix(r"\b"), p.flags) for d in _DETECTORS for p in d().denylist),
        *((kind, pattern, 0) for kind, pattern in _FORMATS.items()),
    )
]
_WORD_START = re.compile(r"(?<![A-Za-z0-9_-])|(?<=\\[nt])")
_KEY_GAP, _BASE64 = r"(?:\s|\\[nr])", r"[A-Za-z0-9+/=]"
_PRIVATE_KEY = re.compile(
    rf"BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-*(?:{_KEY_GAP}|[A-Z][\w-]+: [^\n\\]*)*+"
    rf"({_BASE64}{{16,}}+(?:{_KEY_GAP}++(?:{_BASE64}{{16,}}+|{_BASE64}++(?={_KEY_GAP}*(?:-----END|=\w{{4}}\s))))*)"
)
_BY_PLACE = {
    "password in a URL": re.compile(r"://[^\s/:@\"'`]{0,200}:([^\s/\"'`]{3,200})@[\w\[$]"),
    "password in a command": re.compile(r"\bcurl\b[^\n]{0,300}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,100}:([^\s\"']{4,})"),
    "database password": re.compile(
        r"""(?:\b(?:mysql\w*|mariadb)\b[^\n]{0,300}? -p["']?|\bsshpass -p ?["']?|(?i:identified (?:with \w+ )?by) ["'])"""
        r"""([^\s"']{4,})"""
    ),
    "passphrase": re.compile(
        r"""(?im)^[ \t]*(?:export )?[\w.-]{0,60}(?:passphrase[ \t]*[=:]|pass(?:word|wd)=)[ \t]*(\w+(?: \w+){2,20})[ \t\r]*$"""
    ),
}
_IN_HEADER = re.compile(r"(?i)(?:\bbearer|authorization\W{1,5}(?:basic|token)) +([\w.~+/-]{8,}=*)", re.ASCII)
_PASSWORD = r"pass(?:word|wd|phrase)|(?<![a-z])pass|(?<=[_.-])pwd?|(?<=;)pwd|secret"
_KEY = (
    r"token|credentials?|(?<![a-z])auth|(?-i:_KEY)|(?<=[?&])(?:key|sig|signature)"
    r"|(?:api|access|account|secret|private|signing|encryption|master|client|license)[_ -]?key(?:[_-](?:base|data))?"
)
_ABOUT_IT = (
    r"file|path|dir|ur[li]|name|id|count|len|length|size|type|ttl|exp\w*|env|header|field|version|policy|limit|usage"
)
_SUFFIX = rf"(?P<suffix>\d{{1,3}}|(?:[_-](?!(?:{_ABOUT_IT})s?(?![a-z]))[a-z0-9]{{1,20}}){{1,3}})?"
"""As in DB_PASSWORD_PROD or API_KEY_2, but not PASSWORD_FILE."""
_LABEL = rf"(?:(?P<password>{_PASSWORD})|{_KEY}){_SUFFIX}"
_MAY_HAVE_LABEL = re.compile("pass|pw|secret|token|credential|auth|key|sig")
"""Passes over most lines far more quickly than the full patterns would."""
_QUOTED = r"""(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){4,4000})(?P=quote)"""
_ASSIGNED = re.compile(
    rf"""(?i){_LABEL}(?:\\?["']|\*\*)?\]?(?:: ?str(?:ing)?(?= ?=))?[ \t]*"""
    r"""(?::[=-]|=>|:\*\*(?= )|[=:]|>(?=[^<\s]+</))[ \t]*"""
    rf"""(?:{_QUOTED}|(?P<bare>[^\s"'`=]\S{{3,4000}}))"""
)
_SAID = re.compile(rf"(?i){_LABEL}(?: is| was)?:? +(?:{_QUOTED}|(?P<bare>[!-~]{{6,4000}}))")
_PAIRED = re.compile(
    rf"""(?i){_LABEL}(?:["']?,?\s{{0,40}}["']?\bvalue["']?[ \t]*[=:][ \t]*|["'][ \t]*,[ \t]*(?:default=)?(?=["'])"""
    rf"""|:[ \t]*[|>][+-]?[ \t]*\r?\n[ \t]+|\**[ \t]*\|[ \t]+)(?:{_QUOTED}|(?P<bare>[^\s"'`=|]\S{{3,4000}}))"""
)
"""A label and its value as two arguments, as a name and a value, as a YAML block, or as the cells of a table."""
_BARE_END = re.compile(r"""["'`]|</|\\[nr]|[&;,](?=[\w ]+=)|[.,;:)\]}]+$|[\u3000-\u9fff\uff00-\uffef]""")
_REFERENCE = re.compile(
    r"\$[{(]|\$[A-Za-z_]+$|\$[A-Z_0-9]+$|%\w+%$|%[s(]|[{<\[(]|[~.]*/[a-z_.]+(?:/|$)|\w+://|[A-Za-z_][\w.]*[(\[]"
    r"|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$|[A-Z][A-Z0-9]*(?:_[A-Z]+\d?)+$|[\^~<>=v]*\d+(?:\.\d+)+$|\d{4}-\d\d-\d\d"
)
"""Names a credential and is none, as do $TOKEN, config.key, a path or a URL. A version and a date are here too."""
_DOTTED_NAME = re.compile(r"[a-z]+(?:[./_-][a-z]+)+[./_-]\d{1,4}")
"""Such as the design token color.primary.500."""
_PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(?:your|enter|here|redacted|placeholder|invalid|incorrect|required|missing|expired|must)(?![a-z])"
    r"|x{4}|\*{3}|\.{3}|…|CANARY|DONOTLEAK"
)
_COMMON_WORDS = re.compile(
    r"(?i)pass(?:word|wd)?|pwd|secret|token|string\??|none|null|true|false|undefined|changeme|example|test|admin|root|guest"
    r"|postgres|mysql|redis|default|optional|unknown|inherit"
)
"""Such a password protects nothing, and replacing the word everywhere would spoil the files."""


def credentials_in(text: str, is_code: bool = False) -> Iterator[Credential]:
    """What looks like a credential in the text. In source code, a labelled value counts only if it is in quotes."""
    for match in _PRIVATE_KEY.finditer(text):
        yield Credential(match[1], "private key")
    for kind, pattern in _VENDOR_TOKENS:
        yield from (Credential(value, kind) for value in _vendor_tokens(pattern, text))
    for kind, pattern in _BY_PLACE.items():
        yield from (Credential(match[1], kind) for match in pattern.finditer(text) if _is_literal(match[1]))
    for match in _IN_HEADER.finditer(text):
        if _is_literal(value := match[1].rstrip(".")) and is_hard_to_guess(value):
            yield Credential(value, "token in a header")
    for match in _PAIRED.finditer(text):
        value = match["quoted"] or _bare(match)
        # The next item of a list of field names looks the same, so a mere word is not enough.
        if _is_literal(value) and is_hard_to_guess(value) and not _DOTTED_NAME.fullmatch(value):
            yield Credential(value, "password or secret" if match["password"] else "key or token")
    for line in text.split("\n"):
        if _MAY_HAVE_LABEL.search(line.lower()):
            yield from _labelled(line, is_code)


def is_hard_to_guess(value: str) -> bool:
    """Whether a value is unlike a word or a name: long enough, and with a digit or a random mix of cases."""
    is_camel_case = re.fullmatch(r"[A-Za-z][a-z]+(?:[A-Z]+[a-z]{2,})+", value)
    return len(value) >= 8 and " " not in value and (has_digit(value) or (looks_random(value) and not is_camel_case))


def _vendor_tokens(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    for match in pattern.finditer(text):
        # Where the format is only a label and a value, the value is its group.
        value = next((group for group in match.groups() if group and len(group) >= 20), match[0].rstrip("."))
        if _WORD_START.match(text, match.start()) and not re.search(r"CANARY|DONOTLEAK|(?i:x{8})", value):
            yield value


def _labelled(line: str, is_code: bool) -> Iterator[Credential]:
    for pattern in (_ASSIGNED, _SAID):
        position = 0
        while match := pattern.search(line, position):
            value = match["quoted"] or _bare(match)
            position = match.start("quoted" if match["quoted"] else "bare")
            if kind := _kind_of(value, match, is_code):
                yield Credential(value, kind)
            # A value that is none may hold the next label, as a URL's query does.
            if kind or not (match["quoted"] or "://" in value):
                position += len(value)


def _bare(match: re.Match[str]) -> str:
    """A value without quotes, up to what follows it. A shell variable's default ends with its brace."""
    value: str = _BARE_END.split(match["bare"], maxsplit=1)[0]
    return value.partition("}")[0] if match.string.endswith((":-", ":="), 0, match.start("bare")) else value


def _kind_of(value: str, match: re.Match[str], is_code: bool) -> str | None:
    """What the value after a label is. None if it is no credential."""
    is_assigned = match.re is _ASSIGNED
    is_verb = not is_assigned and (match["password"] or "").lower() == "pass"
    is_name = re.search(r"(?i)key|token|secret|\.", value)
    is_expression = is_code and not match["quoted"] and (len(value) < 20 or is_name)
    if is_verb or is_expression or not _is_literal(value):
        return None
    if match["suffix"] and not (is_assigned and is_hard_to_guess(value) and not value.isdigit()):
        return None
    if match["password"] and _is_password(value, match, is_assigned):
        return "password or secret"
    if _DOTTED_NAME.fullmatch(value):
        return None
    if is_hard_to_guess(value) and (has_digit(value) or (len(value) >= 16 and not is_name)):
        return "key or token"
    return None


def _is_password(value: str, match: re.Match[str], is_assigned: bool) -> bool:
    """Whether the value after a password's label is one. A mere word is, only where it is all that is assigned."""
    if len(value) >= 6 and has_digit(value) and " " not in value:
        return True
    rest_of_line = match.string[match.end() : match.end() + 200].strip()
    is_all = bool(match["quoted"]) or not rest_of_line or rest_of_line.startswith("#")
    is_name = re.search(rf"(?i)(?:^|[_ ])(?:{_PASSWORD}|key)(?:[_ .]|$)", value)
    is_test_result = match["password"].lower() == "pass" and not match.string.endswith(
        ("_", ".", "-"), 0, match.start()
    )
    return is_assigned and is_all and len(value) >= 4 and not (is_name or is_test_result)


def _is_literal(value: str) -> bool:
    """Whether a value could be a credential itself, and is no variable, placeholder or everyday word."""
    stands_in = _REFERENCE.match(value) or _PLACEHOLDER.search(value) or _COMMON_WORDS.fullmatch(value)
    return not stands_in and value == value.strip() and any(map(str.isalnum, value))
