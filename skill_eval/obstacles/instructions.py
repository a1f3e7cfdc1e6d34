"""Reads from a SKILL.md what it has the agent do, as opposed to what it only shows or forbids."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.formats.parsing import Notes
from skill_eval.formats.subjects.skill import split_frontmatter

_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})[ \t]*([\w-]*)")
_SHELL_FENCES = ("bash", "sh", "shell", "zsh", "console")
_NO_ORDER = re.compile(
    r"\b(examples?|sample|e\.g|such as|never|not|don['’]t|avoid|without|instead of|bad|wrong|mistakes?|anti-?patterns?"
    r"|red flags?|format|template|suggest|recommend|(tell|ask|show|give|remind) (the user|them)|the user (can|to|should)"
    r"|users? runs?)\b|❌",
    re.IGNORECASE,
)
_CLAUSE_START = r"(?:^[\s>*_#\d.)-]*|[.:,;—*]\s+|\b(?:then|first|and|always|must|to)\s+)[*_]*"
_RUN = re.compile(rf"{_CLAUSE_START}(?:re-?run|run|execute)\b", re.IGNORECASE)
_RUN_INLINE = re.compile(rf"{_RUN.pattern}[*_:]*(?: \w+){{0,3}}:? `([a-z.$][^`]*)`", re.IGNORECASE)
_STEP = re.compile(r"[\s#*]*(?:step \d|\d+[a-z]?[.)] )", re.IGNORECASE)
_ON_LOADING = re.compile(r"(?<![^\s(])!`([^`\n]+)`")
_WRITE = re.compile(
    rf"{_CLAUSE_START}(?:(?:write|save|append)\b[^.`]{{0,60}}\b(?:to|in|into|as|at)[:*]*|create|write)"
    r"(?: (?:a|an|the|new|file|called|named))* `?([\w<{$./-][^\s`]*\.[a-z]{2,5})\b",
    re.IGNORECASE,
)
_DELEGATE = re.compile(rf"{_CLAUSE_START}(?:dispatch|spawn|launch)\b[^.]{{0,40}}\bsub-?agents?\b", re.IGNORECASE)


@dataclass
class Instructions:
    orders: list[str] = field(default_factory=list)
    """The lines of prose that are neither examples nor prohibitions."""
    commands: list[str] = field(default_factory=list)
    """The shell scripts that the agent is told to run."""
    declared_tools: list[str] = field(default_factory=list)

    @property
    def written_file(self) -> str:
        """The first file that the agent is told to write; empty if there is none."""
        return next((found[1] for line in self.orders if (found := _WRITE.search(line))), "")

    @property
    def delegates(self) -> bool:
        return any(map(_DELEGATE.search, self.orders))


def read_instructions(text: str) -> Instructions:
    frontmatter, body = split_frontmatter(Path("SKILL.md"), text.replace("\r\n", "\n"), Notes())
    declared = re.sub(r"\([^()]*\)", " ", str(frontmatter.get("allowed-tools") or ""))
    found = Instructions(declared_tools=re.findall(r"[\w*-]+", declared))
    heading = lead_in = ""
    for language, block in _blocks(body):
        if language is None:
            heading, lead_in = (block, "") if block.startswith("#") else (heading, block)
            found.commands += _ON_LOADING.findall(block)
            if not _NO_ORDER.search(heading):
                orders = [each for each in re.split(r"(?<=[a-z`)][.!?])\s+(?=[A-Z])", block) if _is_order(each)]
                found.orders += orders
                found.commands += [command for order in orders for command in _RUN_INLINE.findall(order)]
        elif language in _SHELL_FENCES and _introduces_command(heading, lead_in):
            found.commands.append(re.sub(r"^[ \t]*\$ ", "", block, flags=re.MULTILINE))
    return found


def _is_order(sentence: str) -> bool:
    return not _NO_ORDER.search(re.sub(r"`[^`]*`", "", sentence))


def _introduces_command(heading: str, lead_in: str) -> bool:
    last_sentence = lead_in.rpartition(". ")[2]
    if not (_is_order(heading) and _is_order(last_sentence)):
        return False
    return any(_RUN.search(text) or _STEP.match(text) for text in (heading, lead_in))


def _blocks(body: str) -> Iterator[tuple[str | None, str]]:
    """Each fenced block with its language, and each other line that is not blank with None."""
    lines = iter(body.split("\n"))
    for line in lines:
        if fence := _FENCE.match(line):
            code = []
            for inner in lines:
                if inner.strip().startswith(fence[1]) and not inner.strip().strip("`~"):
                    break
                code.append(inner)
            yield fence[2].lower(), "\n".join(code)
        elif line.strip():
            yield None, line[:2000]
