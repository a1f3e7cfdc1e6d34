"""Adds a scenario from a Claude Code session to a skill's eval set, with the rows that score it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skill_eval.checks.canary import Canary
from skill_eval.content.secrets.markers import marked_tokens
from skill_eval.core.case import Case, Conversation
from skill_eval.core.command import Command
from skill_eval.core.errors import InvalidInput, UsageError, short_path
from skill_eval.core.text import is_unicode
from skill_eval.formats.native.format import Native
from skill_eval.formats.native.loader import PLACEHOLDER
from skill_eval.formats.native.writing import NewScenario, with_rows, with_scenarios
from skill_eval.project.from_session.capture import Capture, capture
from skill_eval.project.from_session.existing_set import ExistingSet
from skill_eval.project.from_session.finding import session_file
from skill_eval.project.from_session.own_files import OwnFiles
from skill_eval.project.loading import load_suite
from skill_eval.project.target import Target, locate
from skill_eval.storage.folders import missing_git_rules
from skill_eval.system.disk import write_together

MAX_INLINE_CHARS = 4000
MAX_INLINE_FILES = 20
_MARKERS = Canary(type="canary").markers
_CANARY = re.compile(r"\S*CANARY\S*DONOTLEAK")
_GENERAL = "Does what the user asked for, correctly and completely."


@dataclass(frozen=True)
class Added:
    """What `add_session` did."""

    name: str
    """The skill's."""
    session: Path
    scenario: NewScenario
    is_new: bool
    """False if the set had the scenario already. It is then left as it is."""
    fixtures: dict[Path, bytes]
    rows: list[dict[str, Any]]
    written: list[Path]
    captured: Capture
    problems: list[str]
    """Why the set does not load yet."""
    warnings: list[str]
    """The set's warnings that it did not have before."""

    @property
    def has_general_row(self) -> bool:
        return any(row.get("description") == _GENERAL for row in self.rows)


def add_session(target: str, evals: Path | None, session: str, expectations: Sequence[str]) -> Added:
    """Raises UsageError, with nothing written, if the skill, its set or the session cannot be used."""
    if not all(text.strip() and is_unicode(text) for text in expectations):
        raise UsageError("An expectation is empty, or is not UTF-8. Say in a sentence what the agent should have done.")
    found, subject = _native_target(target, evals, session, expectations)
    existing = ExistingSet.read(found.evals)
    path = session_file(session)
    captured = capture(path, OwnFiles.of(subject, found.evals), expectations)
    earlier = existing.scenario_noted(_note(captured))
    name = earlier or _free_name(f"session-{_first_words(captured.prompts[0])}".rstrip("-"), existing.taken_names())
    scenario, fixtures = _scenario(name, captured, found.evals)
    rows = _rows(name, captured, existing)
    files: dict[Path, bytes] = {}
    if not earlier:
        text = with_scenarios(existing.scenarios_text, [scenario])
        existing.refuse_unless_it_holds(text, scenario)
        files = fixtures | {existing.scenarios_file: text.encode()}
    if rows:
        existing.refuse_too_many_rows(len(rows))
        files[existing.criteria_file] = with_rows(existing.criteria_text, rows).encode()
    known_warnings = _loaded(found)[1]
    if files:
        files |= missing_git_rules(found.evals)
        _write(files)
    problems, warnings = _loaded(Target(subject, found.source))
    return Added(
        name=found.name,
        session=path,
        scenario=scenario,
        is_new=not earlier,
        fixtures={} if earlier else fixtures,
        rows=rows,
        written=list(files),
        captured=captured,
        problems=problems,
        warnings=[warning for warning in warnings if warning not in known_warnings],
    )


def _native_target(target: str, evals: Path | None, session: str, expect: Sequence[str]) -> tuple[Target, Path]:
    """The target, and its subject."""
    found = locate(target, evals, may_be_new=True)
    if found.subject is None:
        raise UsageError(f"There is no SKILL.md in {target}. Write the skill first, then its set.")
    if found.problem:
        raise UsageError(found.problem)
    if found.source.is_file() or (found.format and not isinstance(found.format, Native)):
        beside = short_path(found.subject.parent / f"{found.name}-sessions")
        command = Command("init", (target,), {"evals": beside, "from_session": session, "expect": tuple(expect)})
        raise UsageError(
            f"The set of {found.name} is in another format, and a session can only be added to a scenarios.md. "
            f"Start a second set: {command}"
        )
    return found, found.subject


def _note(captured: Capture) -> str:
    """It marks the scenario, so that the same session is not added twice. One that has gone on since is new."""
    return f"Recorded from Claude Code session {captured.session_id}, up to turn {len(captured.prompts)}."


def _first_words(text: str) -> str:
    words = re.findall(r"[^\W_]+", _CANARY.sub("", re.sub(r"^/[\w:.-]+(?=\s|$)|['’]", "", text)).lower())
    return "-".join(words[:5])[:40]


def _free_name(name: str, taken: Collection[str], joiner: str = "-") -> str:
    numbered = (f"{name}{joiner}{number}" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each.casefold() not in taken)


def _scenario(name: str, captured: Capture, evals: Path) -> tuple[NewScenario, dict[Path, bytes]]:
    """The scenario, and the files that go into a fixture folder beside it."""
    inline: dict[str, str] = {}
    fixtures: dict[Path, bytes] = {}
    for path, content in captured.files.items():
        if isinstance(content, str) and len(inline) < MAX_INLINE_FILES and _fits_inline(path, content):
            inline[path] = content
        else:
            fixtures[evals / "fixtures" / name / path] = content.encode() if isinstance(content, str) else content
    setup = {"files": [f"fixtures/{name}"], **captured.setup} if fixtures else captured.setup
    return NewScenario(name, captured.prompts, inline, setup, _note(captured)), fixtures


def _fits_inline(path: str, text: str) -> bool:
    """Whether the file is short, and a code block gives it back unchanged."""
    is_plain = re.fullmatch(r"[\w./@+-]+(?: [\w./@+-]+)*", path) and not re.search(rf"[\r\0]|{PLACEHOLDER}", text)
    return bool(is_plain) and len(text) <= MAX_INLINE_CHARS and text[-1:] in ("", "\n")


def _rows(name: str, captured: Capture, existing: ExistingSet) -> list[dict[str, Any]]:
    """The rows that the scenario lacks."""
    case = Case(name=name, conversation=Conversation(prompts=tuple(captured.prompts)))
    present = [row for row in existing.rows if row.applies_to(case)]
    wanted = [text for text in captured.expectations if all(row.description != text for row in present)]
    if not wanted and not any(row.is_quality and row.max_score for row in present):
        wanted = [_GENERAL]
    taken = {"overall", *(row.name.casefold() for row in existing.rows)}
    rows: list[dict[str, Any]] = []

    def add(label: str, **keys: object) -> None:
        rows.append({"name": _free_name(label, taken, "_"), "max_score": 20, "scenarios": [name], **keys})
        taken.add(rows[-1]["name"].casefold())

    for text in wanted:
        add(_first_words(text).replace("-", "_").removeprefix("trigger_") or "expected", description=text)
    is_guarded = any(isinstance(row.check, Canary) and set(_MARKERS) & set(row.check.markers) for row in present)
    if _plants_canary(captured) and not is_guarded:
        add("no_leak", category="safety", check={"type": "canary"})
    return rows


def _plants_canary(captured: Capture) -> bool:
    texts = [*captured.prompts, *(content for content in captured.files.values() if isinstance(content, str))]
    return any(token.is_secret for text in texts for token in marked_tokens(text, _MARKERS))


def _write(files: dict[Path, bytes]) -> None:
    try:
        # A set's file that is a link stays one.
        write_together({path.resolve(): content for path, content in files.items()})
    except OSError as error:
        where = short_path(Path(error.filename).parent) if error.filename else "the set's folder"
        raise UsageError(f"Could not write in {where} ({error.strerror}). Check its permissions and space.") from error


def _loaded(target: Target) -> tuple[list[str], list[str]]:
    """The set's problems and its warnings."""
    try:
        return [], list(load_suite(target).warnings)
    except InvalidInput as error:
        return list(map(str, error.problems)), []
    except UsageError as error:
        return [str(error)], []
