"""Parses scenarios.md. Whatever could be either a prompt or a note is an error, never a guess."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from skill_eval.core.case import Case, CaseKind, Conversation, Environment
from skill_eval.core.files import Blob, Tree
from skill_eval.formats.case_defaults import TRIGGER_LIMITS
from skill_eval.formats.contents import MAX_CASES
from skill_eval.formats.fixtures import plant
from skill_eval.formats.native.setup import SetupBlock
from skill_eval.formats.native.setup_keys import Setup
from skill_eval.formats.parsing import Notes, parse_yaml
from skill_eval.formats.trees import file_folder_clashes

MAX_LINES = 50_000
DRAFT_MARK = "MODEL-DRAFTED:"
"""A note with a line that starts with this marks its scenario, or the trigger prompts below it in its group."""
Section = Literal["triggers", "scenarios"]

_NUMBERING = re.compile(r"^(?:§\s*[\d.]+|\d+(?:\.\d+)+\.?|(?:scenario|section|part)\s+\d+\s*[.:—–-]|\d+[.):])\s+", re.I)
_TRIGGERS = re.compile(r"trigger(s|ing| (prompts|tests|cases|sweep|set|evals|scenarios))")
_SCENARIOS = re.compile(r"((functional|test|eval) )?scenarios|functional( (tests|cases|sweep|evals))?")
_GROUPS: dict[CaseKind, re.Pattern[str]] = {
    "near_miss": re.compile(r"(should ?n[o']?t \w+ )?near ?miss(es)?\b"),
    "should_not_fire": re.compile(r"(should|must) ?n[o']?t (fire|trigger)\b|negatives?$"),
    "should_fire": re.compile(r"(should|must) (fire|trigger)\b|positives?$"),
}
_PROMPT_HEADING = re.compile(r"prompt|turn|user|follow|input|task|request|setup|files?\b")
_FILE = re.compile(r"""(?:^|\s)file\s*=\s*(?:"([^"]*)"|'([^']*)'|(.*))""", re.I)
_SETUP_KEYS = re.compile(rf"(?:{'|'.join(Setup.model_fields)}):.*", re.DOTALL)
_MARKED = re.compile(rf"^[\W_]*{DRAFT_MARK[:-1]}[*_ ]*:", re.IGNORECASE | re.MULTILINE)
_TYPED_BULLET = re.compile(r"^\s*[•◦‣▪–—]\s+", re.MULTILINE)


def parse_scenarios(path: Path, text: str, notes: Notes) -> dict[int, list[Case]]:
    """The cases, by the line on which they start."""
    lines = text.split("\n")
    if len(lines) > MAX_LINES:
        notes.error(path, None, f"over the limit of {MAX_LINES:,} lines. Move large inputs into fixture files.")
        return {}
    reader = _Reader(path, lines, notes)
    for node in _blocks(text):
        reader.read(node)
        if reader.case_count() > MAX_CASES:
            notes.error(path, _line(node), f"over the limit of {MAX_CASES:,} cases. Split the set.")
            return {}
    reader.close_scenario()
    reader.close_group()
    if reader.shared_setup and not reader.counts["scenario"]:
        line = reader.shared_setup.document.first_line - 1
        notes.warn(path, line, "this setup block belongs to no scenario, so it has no effect. Add a scenario below it.")
    return reader.cases


def section_end(text: str, section: Section) -> tuple[int, int] | None:
    """The number of lines up to the end of the last such section, and the level of a heading that adds to it."""
    reader, found = _Reader(Path(), text.split("\n"), Notes()), None
    for node in _blocks(text):
        reader.read(node)
        if reader.section == section and node.map:
            found = node.map[1], reader.draft.level if reader.draft else reader.level + 1
    return found


def _blocks(text: str) -> list[SyntaxTreeNode]:
    # Inline markup is not parsed: a prompt is sent exactly as it was typed.
    return SyntaxTreeNode(MarkdownIt("commonmark").disable("inline").parse(text)).children


def _with_setup(case: Case, shared: SetupBlock | None, own: SetupBlock | None) -> Case:
    for block in filter(None, (shared, own)):
        case = block.applied_to(case)
    if not (shared and own):
        return case
    # The first answer or approval that matches is the one that is given.
    return case.replace(tags=tuple(dict.fromkeys(shared.keys.tags + own.keys.tags))).with_conversation(
        answers=own.keys.answers + shared.keys.answers, approvals=own.keys.approvals + shared.keys.approvals
    )


def _line(node: SyntaxTreeNode) -> int:
    return (node.map or (0, 0))[0] + 1


def _is_planted_file(node: SyntaxTreeNode) -> bool:
    return node.type == "fence" and bool(_FILE.search(node.info))


def _is_setup(node: SyntaxTreeNode) -> bool:
    return node.type == "fence" and "setup" in node.info.lower().split() and not _is_planted_file(node)


def _is_draft_mark(node: SyntaxTreeNode) -> bool:
    notes = (each.content for each in node.walk() if each.type in ("inline", "html_block", "code_block"))
    return node.type != "blockquote" and any(map(_MARKED.search, notes))


def _title(text: str) -> str:
    """A heading without its numbering and emphasis."""
    return _NUMBERING.sub("", text.strip().strip("*_`")).strip().strip("*_`:").strip()


def _words(text: str) -> str:
    """A heading as lower-case words, without digits, punctuation or anything in brackets."""
    plain = re.sub(r"\([^()]*\)", "", _title(text)[:200].lower()).replace("’", "'")
    return " ".join(re.findall(r"[^\W\d_]+(?:'t)?", plain))


def _group_of(text: str) -> CaseKind | None:
    """The kind of trigger prompt that a heading or label announces, if any."""
    return next((kind for kind, pattern in _GROUPS.items() if pattern.match(_words(text))), None)


@dataclass
class _Draft:
    """A scenario whose blocks are still being read."""

    name: str
    line: int
    level: int
    prompts: list[str] = field(default_factory=list)
    files: Tree = field(default_factory=dict)
    setup: SetupBlock | None = None
    subheading: str | None = None
    is_marked: bool = False


@dataclass
class _Reader:
    """Turns the top-level Markdown blocks of scenarios.md into cases, one block at a time."""

    path: Path
    lines: list[str]
    notes: Notes
    cases: dict[int, list[Case]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    first_seen: dict[str, int] = field(default_factory=dict)
    section: Section | None = None
    level: int = 0
    """The heading level of the latest section. 0 before the first."""
    group: CaseKind | None = None
    empty_group_line: int | None = None
    is_group_marked: bool = False
    draft: _Draft | None = None
    shared_setup: SetupBlock | None = None
    """The block above the first scenario, which applies to all of them."""

    def error(self, line: int, message: str) -> None:
        self.notes.error(self.path, line, message)

    def case_count(self) -> int:
        """How many cases there are so far, with the scenario that is being read."""
        finished = self.counts.total()
        return finished + 1 if self.draft else finished

    def read(self, node: SyntaxTreeNode) -> None:
        if node.type == "fence" and not self._is_closed(node):
            self.error(_line(node), f"this code fence is never closed. End it with {node.markup}.")
        elif node.type == "heading":
            self._heading(node.children[0].content, int(node.tag[1]), _line(node))
        elif not self.draft and not self.counts["scenario"] and _is_setup(node):
            self._read_shared_setup(node)
        elif not self.draft and any(map(_is_setup, node.walk())):
            fix = "Put it under a scenario, or at the left margin above the first one, where it applies to all."
            self._warn_no_effect(node, "this setup block belongs to no scenario", fix)
            if self.section == "triggers":
                self._trigger_block(node)
        elif not self.draft and (not self.level or self.section == "triggers") and _is_planted_file(node):
            self._warn_no_effect(node, "this file belongs to no scenario", "Move it under the scenario that needs it.")
        elif self.section == "triggers":
            self._trigger_block(node)
        elif self.draft:
            self._scenario_block(self.draft, node)
        elif self.level and (node.type == "blockquote" or _is_planted_file(node)):
            marks = "#" * (self.level + 1)
            self.error(_line(node), f"this belongs to no scenario. Put it under a '{marks} name' heading in Scenarios.")

    def _read_shared_setup(self, node: SyntaxTreeNode) -> None:
        if self.shared_setup:
            self.error(_line(node), "this is a second setup block above the first scenario. Merge the two.")
        if self.section == "triggers":
            what, fix = "this setup block applies to every scenario", "Move it under the Scenarios heading."
            self.notes.warn(self.path, _line(node), f"{what}, and it has no effect on triggers. {fix}")
        self.shared_setup = self._setup_block(node)

    def _setup_block(self, node: SyntaxTreeNode) -> SetupBlock | None:
        document = parse_yaml(self.path, node.content, self.notes, first_line=_line(node) + 1)
        if document is None:
            return None
        keys = document.validate(Setup, {} if document.data is None else document.data)
        return SetupBlock(keys, document) if keys else None

    def _warn_no_effect(self, node: SyntaxTreeNode, what: str, fix: str) -> None:
        self.notes.warn(self.path, _line(node), f"{what}, so it has no effect. {fix}")

    def _is_closed(self, node: SyntaxTreeNode) -> bool:
        start, end = node.map or (0, 0)
        last = self.lines[end - 1].strip()
        return end - start > 1 and last.startswith(node.markup) and not last.strip(node.markup[0])

    def _heading(self, text: str, level: int, line: int) -> None:
        words = _words(text)
        inside = self.section is not None and level > self.level
        if self.draft and level > self.draft.level:
            self.draft.subheading = words
            return
        self.close_scenario()
        if self.section != "scenarios" and (kind := _group_of(text)):
            self.section, self.level = "triggers", self.level or level - 1
            self._open_group(kind, line)
            return
        self.close_group()
        # A heading that merely mentions a section is one only where it cannot be a title or a scenario's name.
        may_mention = not inside and (level > 1 or bool(self.level))
        may_name = not (inside and self.counts["scenario"])
        if (may_name and _TRIGGERS.fullmatch(words)) or (may_mention and re.search(r"\btrigger", words)):
            self.section, self.level = "triggers", level
        elif (may_name and _SCENARIOS.fullmatch(words)) or (may_mention and re.search(r"\bscenarios\b", words)):
            self.section, self.level = "scenarios", level
        elif inside and self.section == "scenarios":
            self.draft = _Draft(_title(text), line, level)
        elif not inside:
            self.section = None

    def _open_group(self, kind: CaseKind, line: int) -> None:
        self.close_group()
        self.group, self.empty_group_line = kind, line

    def close_group(self) -> None:
        if self.empty_group_line:
            self.notes.warn(self.path, self.empty_group_line, "this group has no prompts. Write each as a '- ' bullet.")
        self.group = self.empty_group_line = None
        self.is_group_marked = False

    def _trigger_block(self, node: SyntaxTreeNode) -> None:
        self.is_group_marked = self.is_group_marked or _is_draft_mark(node)
        if node.type == "paragraph":
            label, *bullets = _TYPED_BULLET.split(node.children[0].content)
            if len(label) < 60 and label.strip().endswith((":", "*", "_")) and (kind := _group_of(label)):
                self._open_group(kind, _line(node))
            for bullet in bullets:
                self._add_trigger(bullet, _line(node))
        elif node.type in ("bullet_list", "ordered_list"):
            for item in node.children:
                parts = [self._item_part(child) for child in item.children]
                self._add_trigger("\n\n".join(part for part in parts if part), _line(item))

    def _item_part(self, node: SyntaxTreeNode) -> str:
        if node.type == "paragraph":
            return "\n".join(line.strip() for line in node.children[0].content.split("\n"))
        if node.type == "fence":
            return f"{node.markup}{node.info}\n{node.content}{node.markup}"
        if node.type != "html_block":
            self.error(_line(node), "this is nested in a trigger prompt. Give it its own bullet, or make it prose.")
        return ""

    def _add_trigger(self, text: str, line: int) -> None:
        prompt = re.sub(r"\s*<!--.*?-->", "", text).strip()
        if self.group is None:
            self.error(
                line, "this prompt is in no group. Put it under 'Should fire', 'Should not fire' or 'Near misses'."
            )
        elif not prompt:
            self.error(line, "this bullet is empty. Write a prompt or remove it.")
        elif self._is_new(f"trigger {prompt}", line, "this trigger prompt"):
            self.empty_group_line = None
            name = f"{self.group.replace('_', '-')}-{self.counts[self.group] + 1}"
            case = Case(name=name, kind=self.group, conversation=Conversation(prompts=(prompt,)), limits=TRIGGER_LIMITS)
            if self._is_new(name, line, f"the name '{name}'"):
                self._add(case.replace(is_drafted=self.is_group_marked), line)

    def _scenario_block(self, draft: _Draft, node: SyntaxTreeNode) -> None:
        line = _line(node)
        draft.is_marked = draft.is_marked or _is_draft_mark(node)
        if node.type == "blockquote":
            self._add_prompt(draft, node)
        elif node.type == "fence" and (match := _FILE.search(node.info)):
            name = (match[1] or match[2] or match[3] or "").strip()
            plant(draft.files, {name: Blob.of(node.content)}, self.path, line, self.notes)
        elif _is_setup(node):
            if draft.setup:
                self.error(line, f"'{draft.name}' has a second setup block. Merge the two.")
            elif block := self._setup_block(node):
                draft.setup = block
                plant(draft.files, block.files, self.path, block.line("files"), self.notes)
        elif node.type == "fence" and re.search(r"\b(file|filename|path|title|name)\s*[=:]", node.info, re.I):
            self.error(line, "this fence seems to name a file. Write file=NAME to plant it, or drop the name.")
        elif any(map(_is_planted_file, node.walk())):
            self.error(line, "a planted file is nested in this list. Move it to the left margin.")
        elif any(map(_is_setup, node.walk())):
            self._warn_no_effect(node, "a setup block is nested in this list", "Move it to the left margin.")
        elif node.type == "fence" and _SETUP_KEYS.fullmatch(node.content) and node.info.lower() in ("yaml", "yml"):
            self._warn_no_effect(node, "this block is not marked as setup", "Open it with ```yaml setup.")

    def _add_prompt(self, draft: _Draft, node: SyntaxTreeNode) -> None:
        start, end = node.map or (0, 0)
        quoted = self.lines[start:end]
        unquoted = next(
            (i for i, text in enumerate(quoted) if text.strip() and not text.lstrip().startswith(">")), None
        )
        if unquoted is not None:
            fix = "Start it with '>' if it is part of the prompt, or put a blank line above it if it is a note."
            self.error(start + unquoted + 1, f"this line would be sent with the prompt. {fix}")
        if draft.subheading is not None and not _PROMPT_HEADING.match(draft.subheading):
            fix = f"Make the heading a '{'#' * draft.level}' scenario, or drop the '>' if this is a note."
            self.error(start + 1, f"this quote under a subheading would be sent as a turn of '{draft.name}'. {fix}")
        if prompt := "\n".join(re.sub(r"^\s*> ?", "", text) for text in quoted).strip():
            draft.prompts.append(prompt)

    def close_scenario(self) -> None:
        draft, self.draft = self.draft, None
        if draft is None:
            return
        if not draft.name:
            self.error(draft.line, "this scenario has no name. Write one after the #s.")
        if not draft.prompts:
            self.error(draft.line, f"'{draft.name}' has no prompt. Add one as a blockquote: '> Summarise ci.log.'")
        files = self.shared_setup.files | draft.files if self.shared_setup else draft.files
        for name in file_folder_clashes(files):
            self.error(draft.line, f"'{name}' is planted both as a file and as a folder. Rename one.")
        if self._is_new(draft.name.casefold(), draft.line, f"the name '{draft.name}'"):
            case = Case(
                name=draft.name,
                conversation=Conversation(prompts=tuple(draft.prompts)),
                environment=Environment(files=files),
                is_drafted=draft.is_marked,
            )
            self._add(_with_setup(case, self.shared_setup, draft.setup), draft.line)

    def _is_new(self, key: str, line: int, what: str) -> bool:
        if key in self.first_seen:
            self.error(line, f"{what} is already used on line {self.first_seen[key]}. Change or remove one.")
            return False
        self.first_seen[key] = line
        return True

    def _add(self, case: Case, line: int) -> None:
        self.cases.setdefault(line, []).append(case)
        self.counts[case.kind] += 1
