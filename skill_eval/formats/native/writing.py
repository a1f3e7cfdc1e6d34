"""Adds scenarios, trigger prompts and rows to the text of a native set. What is there stays as it is."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from skill_eval.core.case import CaseKind
from skill_eval.core.text import lines_with_endings
from skill_eval.formats.native.scenarios import Section, section_end

_BOM = "\ufeff"
_GROUP_TITLES: dict[CaseKind, str] = {
    "should_fire": "Should fire",
    "should_not_fire": "Should not fire",
    "near_miss": "Near misses",
}
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}]')


@dataclass(frozen=True)
class NewScenario:
    name: str
    prompts: Sequence[str]
    files: Mapping[str, str] = field(default_factory=dict)
    """Written into scenarios.md, so each is planted with LF line endings and a last newline."""
    setup: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    """Each line becomes a paragraph for people, which is never sent."""


@dataclass(frozen=True)
class NewTriggers:
    kind: CaseKind
    prompts: Mapping[str, str]
    """Each prompt, with a remark for people or an empty one."""
    note: str = ""


def with_scenarios(text: str, scenarios: Sequence[NewScenario]) -> str:
    """A scenarios.md, which may be empty, with these scenarios after its last one."""
    return _with_blocks(text, "scenarios", lambda marks: [_scenario(each, marks) for each in scenarios])


def with_triggers(text: str, groups: Sequence[NewTriggers]) -> str:
    """A scenarios.md with these groups after its last trigger prompt, so that the others keep their names."""
    return _with_blocks(text, "triggers", lambda marks: [_group(each, marks) for each in groups if each.prompts])


def with_rows(text: str, rows: Sequence[Mapping[str, Any]]) -> str:
    """A valid or empty criteria.json with these rows after its last one."""
    if not text.removeprefix(_BOM).strip():
        text = '{\n  "checklist": [\n  ]\n}\n'
    if not rows:
        return text
    before = text[: _end_of_checklist(text)].rstrip()
    written = (json.dumps(row, indent=2, ensure_ascii=False).replace("\n", "\n    ") for row in rows)
    added = ",".join(f"\n    {row}" for row in written)
    if not before.endswith("["):
        added = f",{added}"
    return before + added.replace("\n", _line_ending(text)) + text[len(before) :]


def _end_of_checklist(text: str) -> int:
    """The place of the bracket that closes the list of rows, which is the only list at the top of the file."""
    depth = 0
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
            if depth == 1 and token[0] == "]":
                return token.start()
    raise ValueError("there is no checklist")


def _line_ending(text: str) -> str:
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


def _with_blocks(text: str, section: Section, blocks_under: Callable[[str], list[str]]) -> str:
    """`blocks_under` takes the #s with which each block's heading starts."""
    ending = _line_ending(text)
    lines = lines_with_endings(text)
    found = section_end("\n".join(line.rstrip("\r\n") for line in lines).removeprefix(_BOM), section)
    end, level = found or (len(lines), 3)
    if not (blocks := blocks_under("#" * level)):
        return text
    if found is None:
        blocks.insert(0, f"## {section.capitalize()}")
    before, after = "".join(lines[:end]), "".join(lines[end:])
    while before.removeprefix(_BOM) and not re.search(r"(?:\r\n|\r(?!\n)|\n){2}\Z", before[-4:]):
        before += ending
    if after.partition(ending)[0].strip():
        after = ending + after
    return before + ("\n\n".join(blocks) + "\n").replace("\n", ending) + after


def _scenario(scenario: NewScenario, marks: str) -> str:
    blocks = [f"{marks} {_flat(scenario.name)}", *_paragraphs(scenario.note)]
    for prompt in scenario.prompts:
        blocks.append("\n".join(f"> {line}" if line else ">" for line in _with_lf(prompt).strip().split("\n")))
    for path, content in scenario.files.items():
        name = _flat(path)
        blocks.append(_fenced(f'text file="{name}"' if " " in name else f"text file={name}", _with_lf(content)))
    if scenario.setup:
        keys = yaml.safe_dump(dict(scenario.setup), sort_keys=False, allow_unicode=True, width=1000)
        blocks.append(_fenced("yaml setup", keys))
    return "\n\n".join(blocks)


def _group(group: NewTriggers, marks: str) -> str:
    bullets = []
    for prompt, remark in group.prompts.items():
        comment = f" <!-- {_flat(remark).replace('-->', '')} -->" if remark else ""
        bullets.append(f"- {_flat(prompt)}{comment}")
    return "\n\n".join([f"{marks} {_GROUP_TITLES[group.kind]}", *_paragraphs(group.note), "\n".join(bullets)])


def _paragraphs(note: str) -> list[str]:
    """A line that would open a quote, a heading, a list or a fence is escaped, so that it stays a note."""
    return [re.sub(r"^(?=[>#`~<*+_=-])", r"\\", _flat(line)) for line in note.splitlines() if line.strip()]


def _fenced(info: str, content: str) -> str:
    mark = "~" if "`" in info else "`"
    fence = mark * max([3, *(len(run) + 1 for run in re.findall(f"{mark}+", content))])
    if content and not content.endswith("\n"):
        content += "\n"
    return f"{fence}{info}\n{content}{fence}"


def _with_lf(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _flat(text: str) -> str:
    return " ".join(text.split())
