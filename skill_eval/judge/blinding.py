"""Hides from the judge what would name a trial's arm, and nothing else."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Self

from skill_eval.checks.judged import Judged
from skill_eval.core.case import Case
from skill_eval.core.subject import Subject
from skill_eval.core.transcript import ToolCall, names_skill

NEUTRAL_FOLDER = "helpers"
"""What the judge sees in place of the folder in which the subject is installed."""
SKILL_FILE = "SKILL.md"
_SLASH = r"[/\\]"
_END_OF_NAME = r"(?![\w-]|\.\w)"
_NOUNS = {"skill": "skill", "style": "output style", "plugin": "skill|plugin"}
_PRINTING_COMMAND = re.compile(r"\s*(?:cat|head|tail|ls)(?: +-\w+| +\d+)*((?: +[^\s;&|<>`$]+)+)\s*")
_READ_OF_SUBJECT = re.compile(
    rf"\b(?:cat|sed|nl|head|tail|ls|rg|grep)\b[^;&|\n]*{NEUTRAL_FOLDER}[^;&\n]*(?:&&|;|\n)? *"
)
_LINE_NUMBER = re.compile(r"^\s*\d+[\t:]")
MAX_HIDDEN_BYTES = 1_000_000
_ASKS_ABOUT_SCRIPTS = re.compile(r"\b(?:bundled|provided|helper|skill['’]s|plugin['’]s)(?: [\w-]+)? scripts?\b", re.I)
_ASKS_ABOUT_LOADING = re.compile(
    r"\bSkill tool\b|\b(?:load|invok|trigger|activat)\w*(?: \S+){0,2} skill\b(?!['’]s)"
    r"|\bskill (?:is|was|gets) (?:not )?(?:loaded|invoked|triggered|activated)\b",
    re.I,
)
"""The words by which an author's rubric asks whether the skill was loaded. They are never matched against a call."""


@dataclass(frozen=True)
class Blinding:
    """Rewrites text and tool calls so that they do not show whether the skill was installed. All arms share one."""

    case: Case
    subjects: tuple[Subject, ...]
    asked_files: frozenset[str] = frozenset()
    """The names of the subject's files that the rows at hand ask about. SKILL.md stands for loading the skill."""
    wording: str = ""
    """The rubrics of the rows at hand. Like the task's words, theirs are never replaced."""

    @classmethod
    def of(cls, subject: Subject | None, case: Case) -> Self:
        """The blinding for a case's trials. A reviewer or review prompt is installed nowhere, so is not hidden."""
        candidates = (subject, *(case.environment.plugins or ()))
        return cls(case, tuple(each for each in candidates if each and each.kind in _NOUNS))

    def text(self, text: str) -> str:
        """Replaces the subject's folder, and a mention of the skill as a skill. The task's own words stay."""
        text = self._folder.sub(lambda found: self._unless_in_task(found[0], NEUTRAL_FOLDER), text)
        return self._mention.sub(lambda found: self._unless_in_task(found[0], "instructions"), text)

    def by_view(self, checks: Mapping[str, Judged]) -> list[tuple[Self, dict[str, Judged]]]:
        """The rows that are shown the same evidence, and so go to the judge together, with their blinding."""
        asked = {row: self._asked_about(check) for row, check in checks.items()}
        views: dict[object, dict[str, Judged]] = {}
        for row, check in checks.items():
            views.setdefault((check.view, bool(asked[row])), {})[row] = check
        groups = []
        for rows in views.values():
            asked_files = frozenset(name for row in rows for name in asked[row])
            wording = "\n".join(check.wording for check in rows.values())
            groups.append((replace(self, asked_files=asked_files, wording=wording), rows))
        return groups

    def _asked_about(self, check: Judged) -> set[str]:
        """The names of the subject's files that a rubric asks about."""
        if check.task != "grade" or check.file or check.target not in ("answer", "work", "trace"):
            return set()
        wording = check.wording
        names = {name for name in self._own_names if name in wording and _has_word(wording, name)}
        if _ASKS_ABOUT_SCRIPTS.search(wording):
            names |= self._scripts
        if _ASKS_ABOUT_LOADING.search(wording) and self.subjects:
            names.add(SKILL_FILE)
        return names

    def call(self, call: ToolCall) -> ToolCall | None:
        """The call as the judge sees it; None if it is hidden.

        Only one arm can load the skill or read its files, so that is shown only to a row that asks about them.
        Running one of its scripts is part of the work, and is always shown.
        """
        read = self._files_read(call)
        if read and not read & self.asked_files:
            return None
        if not read and self._also_reads_subject(call):
            return self._without_subjects_text(call)
        arguments = self._blinded_json(call.input)
        if SKILL_FILE in read or re.search(rf"{NEUTRAL_FOLDER}{_SLASH}+{SKILL_FILE}", str(arguments)):
            return call.replace(input=arguments, output="(The text of the instructions is not shown.)")
        return call.replace(input=arguments, output=call.output and self.text(call.output))

    def _also_reads_subject(self, call: ToolCall) -> bool:
        """Whether a script reads one of the subject's files that no row asks about, besides whatever else it does."""
        names = {PurePosixPath(path).name for path in call.action.paths if self._folder.search(path)}
        return bool(call.action.command and names and not names & self.asked_files)

    def _without_subjects_text(self, call: ToolCall) -> ToolCall:
        """The rest of such a script is work, and hiding it would take evidence from one arm only."""
        script = _READ_OF_SUBJECT.sub("", self.text(call.action.command)).strip(" \n;&")
        arguments = {key: script if value == call.action.command else value for key, value in call.input.items()}
        lines = (line for line in (call.output or "").splitlines() if _LINE_NUMBER.sub("", line) not in self._lines)
        return call.replace(input=self._blinded_json(arguments), output=call.output and self.text("\n".join(lines)))

    @cached_property
    def _lines(self) -> set[str]:
        texts = (blob.text(limit=MAX_HIDDEN_BYTES) for subject in self.subjects for blob in subject.files.values())
        return {_LINE_NUMBER.sub("", line) for text in texts for line in text.splitlines()}

    def _files_read(self, call: ToolCall) -> set[str]:
        """The names of the subject's files that a call reads; empty unless that is all that the call does."""
        action = call.action
        if action.kind == "load_skill":
            is_ours = any(names_skill(action.skill, name) for subject in self.subjects for name in _names(subject))
            return {SKILL_FILE} if is_ours else set()
        paths: list[str] = []
        if action.only_reads:
            paths = [f"{path}/{action.name_pattern}" if action.name_pattern else path for path in action.paths]
            paths = paths or [action.name_pattern or ""]
        elif action.kind == "run" and (printing := _PRINTING_COMMAND.fullmatch(action.command)):
            paths = [word.strip("\"'") for word in printing[1].split()]
        if not all(self._folder.search(path) or f"/{path}".endswith(self._shared_files) for path in paths):
            return set()
        return {PurePosixPath(path.replace("\\", "/")).name for path in paths}

    def _blinded_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._blinded_json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._blinded_json(each) for each in value]
        return self.text(value) if isinstance(value, str) else value

    def _unless_in_task(self, found: str, neutral: str) -> str:
        return found if found.casefold() in self._task or found.casefold() in self.wording.casefold() else neutral

    @cached_property
    def _task(self) -> str:
        return "\n".join(self.case.conversation.prompts).casefold()

    @cached_property
    def _paths(self) -> list[PurePosixPath]:
        return [PurePosixPath(path) for subject in self.subjects for path in subject.files]

    @cached_property
    def _shared_files(self) -> tuple[str, ...]:
        """How the paths end of the files that only the subject leads to."""
        places = (place for subject in self.subjects for place in subject.shared_files)
        own = (place for place in places if place not in self.case.environment.files)
        return tuple(f"/{place.removeprefix('../')}" for place in own if place.casefold() not in self._task)

    @cached_property
    def _own_names(self) -> set[str]:
        """File names that can only mean the subject's files: a row about README.md may mean the project's."""
        planted = {path.rpartition("/")[2] for path in self.case.environment.files}
        names = {path.name for path in self._paths if path.suffix and path.name not in planted}
        return {name for name in names if name.casefold() not in self._task} | self._scripts

    @cached_property
    def _scripts(self) -> set[str]:
        return {path.name for path in self._paths if "scripts" in path.parts[:-1]}

    @cached_property
    def _folder(self) -> re.Pattern[str]:
        return re.compile("|".join(f"(?:{_folder_of(subject)}){_END_OF_NAME}" for subject in self.subjects) or "(?!)")

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        return re.compile("|".join(map(_mention_of, self.subjects)) or "(?!)", re.I)


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(word)}{_END_OF_NAME}", text) is not None


def _names(subject: Subject) -> tuple[str, ...]:
    return (subject.name, *subject.skills, *subject.commands)


def _any_of(words: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(map(re.escape, words)) or '(?!)'})"


def _folder_of(subject: Subject) -> str:
    """A pattern for the path at which a subject is installed."""
    if subject.kind == "plugin":
        skill = rf"{_SLASH}skills{_SLASH}{_any_of(subject.skills)}{_END_OF_NAME}"
        return rf"(?<![\w./-])/plugins/{re.escape(subject.name)}(?:{skill})?"
    if subject.kind == "style":
        return rf"\.claude{_SLASH}output-styles{_SLASH}{_any_of(tuple(subject.files))}"
    return _SLASH.join(map(re.escape, subject.folder.removeprefix("../").split("/")))


def _mention_of(subject: Subject) -> str:
    """A pattern for a mention of a subject by its name and kind, such as "the terse skill"."""
    name = _any_of(_names(subject))
    name, quote = f"(?:{name}:)?{name}", """[`*"']"""
    return (
        rf"(?<![\w./-]){quote}{{0,2}}/?{name}{quote}{{0,2}} (?:{_NOUNS[subject.kind]})\b"
        rf"|(?<=\busing )`\$?{name}`|\bskill:? {quote}{{1,2}}{name}{quote}{{1,2}}"
    )
