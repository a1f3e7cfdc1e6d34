"""Makes text from a model, a user or a server safe to print. The terminal, Markdown, JUnit and TSV all use this."""

import json
import math
import re

BYTES_PER_TOKEN = 3
REPLACEMENT = "\ufffd"
_LINE_BREAKS = re.compile(r"(?:\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029])+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_WORKFLOW_COMMANDS = "debug|notice|warning|error|group|endgroup|add-mask|stop-commands|set-output"
# Each alternative matches the empty place at which a space disarms a command.
_CI_COMMAND = re.compile(
    r"(?<=##)(?=(?:vso|teamcity)?\[)"  # GitHub's older form, Azure and TeamCity: anywhere in a line
    rf"|(?<=(?<!\w):)(?=:(?:{_WORKFLOW_COMMANDS})[ :])"  # GitHub, should the text be cut and printed again
    r"|(?<=\[)(?=\[ATTACHMENT\|)",  # in JUnit, makes Jenkins and GitLab publish a file
    re.IGNORECASE,
)
_CI_COMMAND_IN_JSON = re.compile(f".(?:{_CI_COMMAND.pattern})", re.IGNORECASE)
_LEADING_COLONS = re.compile(r"^([\s\ufeff]*):(?=:)")


def one_line(text: str) -> str:
    """The text without line breaks, control characters or anything that a CI runner would obey."""
    flat = _CONTROL.sub(REPLACEMENT, _LINE_BREAKS.sub(" ", text))
    return _CI_COMMAND.sub(" ", _LEADING_COLONS.sub(r"\1: ", flat))


def quoted(text: str, margin: str = "  | ") -> str:
    """Several lines, each behind a margin that keeps it from passing for one of ours."""
    return "\n".join(margin + one_line(line) for line in text.splitlines() or [""])


def json_text(value: object) -> str:
    """JSON with the same meaning as the value, in which escapes keep a CI runner from finding a command."""
    return _CI_COMMAND_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, indent=2))


def is_unicode(text: str) -> bool:
    """False for an argument or a file name whose bytes are not UTF-8."""
    return not re.search(r"[\ud800-\udfff]", text)


def lines_with_endings(text: str) -> list[str]:
    """The lines as Markdown counts them. `str.splitlines` also breaks at other characters, such as a form feed."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def estimated_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)
