"""RESULTS.md: the short summary in prose."""

import re

from skill_eval.core.results import Action, Finding, Results
from skill_eval.core.text import one_line

_MARKUP = re.compile(r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MARKUP_OR_CODE = re.compile(rf"(?P<code>(?<= )`[^`]+`(?!`))|{_MARKUP.pattern}")
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+](?=[ -]|$))")
"""What would open a list or draw a rule."""


def escape(text: str) -> str:
    """Keeps text from becoming markup, a link or a mention, and keeps it on one line."""
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", _printable(text)))


def _printable(text: str) -> str:
    return "".join(char for char in " ".join(one_line(text).split()) if char.isprintable())


def _detail(action: Action, remedy: str) -> str:
    """The action's detail. An obstacle's setup lines and flags stay code, so that they can be copied from the file."""
    if not remedy or not action.detail.startswith(remedy):
        return escape(action.detail)
    text = _MARKUP_OR_CODE.sub(lambda found: found["code"] or f"\\{found[0]}", _printable(action.detail))
    return _BLOCK_START.sub(r"\1\\\2", text)


def _finding(finding: Finding) -> str:
    first = f"- {finding.status}: **{escape(finding.question)}** {escape(finding.answer)}"
    return "\n".join([first, *(f"  - {escape(line)}" for line in finding.lines)])


def render_markdown(results: Results) -> str:
    technical, verdict, tiles = results.technical, results.verdict, results.scoreboard
    labels = [escape(tile.label) for tile in tiles]
    figures = [f"**{escape(tile.value)}** ({escape(tile.sub)})" for tile in tiles]
    label = f" ({escape(technical.label)})" if technical.label else ""
    remedy = technical.obstacle_remedy
    blocks = [
        f"# {escape(technical.scope.subject)}: {verdict.status}",
        f"**{escape(verdict.headline)}** {escape(verdict.summary)}",
        "\n".join(f"| {' | '.join(cells)} |" for cells in (labels, ["---"] * len(tiles), figures)),
        "## Findings",
        "\n".join(map(_finding, results.findings)),
        "## What to do",
        "\n".join(f"- **{escape(action.label)}.** {_detail(action, remedy)}" for action in results.actions),
        f"Run on {escape(technical.date[:10])}{label}: {escape(results.tested)}",
    ]
    return "\n\n".join(blocks) + "\n"
