"""RESULTS.md: the short summary in prose."""

import re

from skill_eval.core.results import Action, Finding, Results
from skill_eval.core.text import one_line
from skill_eval.report.verdict import reservation

_MARKUP = re.compile(r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MARKUP_OR_CODE = re.compile(rf"(?P<code>(?<= )`[^`]+`(?!`))|{_MARKUP.pattern}")
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+](?=[ -]|$))")
"""What would open a list or draw a rule."""
_COMMAND_START = ": skill-eval "


def escape(text: str) -> str:
    """Keeps text from becoming markup, a link or a mention, and keeps it on one line."""
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", _printable(text)))


def _printable(text: str) -> str:
    return "".join(char for char in " ".join(one_line(text).split()) if char.isprintable())


def _prose(text: str) -> str:
    """Escaped text. A command at its end stays code, so that it can be copied from the file as well as from a page."""
    words, opening, rest = _printable(text).rpartition(_COMMAND_START)
    if not opening:
        return escape(text)
    command = f"skill-eval {rest}"
    fence = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
    padding = " " if command.endswith("`") else ""
    return f"{escape(words)}: {fence}{padding}{command}{padding}{fence}"


def _detail(action: Action, remedy: str) -> str:
    """The action's detail. An obstacle's setup lines and flags stay code, so that they can be copied from the file."""
    if not remedy or not action.detail.startswith(remedy):
        return _prose(action.detail)
    text = _MARKUP_OR_CODE.sub(lambda found: found["code"] or f"\\{found[0]}", _printable(action.detail))
    return _BLOCK_START.sub(r"\1\\\2", text)


def _finding(finding: Finding) -> str:
    first = f"- {finding.status}: **{escape(finding.question)}** {_prose(finding.answer)}"
    return "\n".join([first, *(f"  - {escape(line)}" for line in finding.lines)])


def render_markdown(results: Results) -> str:
    technical, verdict, tiles = results.technical, results.verdict, results.scoreboard
    labels = [escape(tile.label) for tile in tiles]
    figures = [f"**{escape(tile.value)}** ({escape(tile.sub)})" for tile in tiles]
    label = f" ({escape(technical.label)})" if technical.label else ""
    remedy = technical.obstacle_remedy
    doubt = f"*{words.capitalize()}.* " if (words := reservation(results)) else ""
    summary = "" if verdict.summary in verdict.headline else verdict.summary
    blocks = [
        # formats/subjects/eval_files.py knows the file by this title and by the heading of the findings.
        f"# {escape(technical.scope.subject)}: {verdict.status}",
        f"{doubt}**{escape(verdict.headline)}** {escape(summary)}".rstrip(),
        "\n".join(f"| {' | '.join(cells)} |" for cells in (labels, ["---"] * len(tiles), figures)),
        "## Findings",
        "\n".join(map(_finding, results.findings)) or "Nothing stood out.",
        "## What to do",
        "\n".join(f"- **{escape(action.label)}.** {_detail(action, remedy)}" for action in results.actions),
        f"Run on {escape(technical.date[:10])}{label}: {escape(results.tested)}",
    ]
    return "\n\n".join(blocks) + "\n"
