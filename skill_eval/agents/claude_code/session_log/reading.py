"""Reads a session file, with its subagents' files, into what a scenario is made from."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from skill_eval.agents.claude_code.session_log.branches import during, rewound
from skill_eval.agents.claude_code.session_log.calls import (
    Call,
    answers_given,
    calls_and_attachments,
    skills_called,
    tools_needed,
)
from skill_eval.agents.claude_code.session_log.entries import Entry, read_entries, text_of
from skill_eval.agents.claude_code.session_log.first_reads import SeenFile, first_reads, pure_path
from skill_eval.agents.claude_code.session_log.turns import Turn, turns_in
from skill_eval.core.errors import InvalidInput, Problem
from skill_eval.core.wording import count, listed

MAX_TURNS = 50
_SKILL_FOLDER = re.compile(r"Base directory for this skill: (.+)")
_WHERE = "Name a .jsonl file from ~/.claude/projects, or write `last` in place of the file."


@dataclass(frozen=True)
class Session:
    """A conversation as it last stood. Its texts still hold the user's credentials and paths."""

    key: str
    """A random id from the session's first line. It stays the same as the session goes on."""
    project: PurePath
    """The folder in which Claude Code was started."""
    turns: list[Turn]
    files: dict[PurePath, SeenFile]
    tools: tuple[str, ...]
    """A scenario's `tools`. Empty if the default ones will do."""
    answers: dict[str, str]
    skills: list[str]
    """The names by which the agent called skills."""
    skill_folders: list[PurePath]
    """Where the skills that loaded were installed."""
    most_replies: int
    """The most requests to the model that one turn took."""
    commands: list[str]
    """The agent's shell commands and their output, in which a credential may stand beside its label."""
    notes: list[str]
    """What a scenario cannot repeat."""


def read_session(path: Path) -> Session:
    """Raises InvalidInput if the file is no session."""
    notes: list[str] = []
    entries = _read(path, notes)
    main = [entry for entry in entries if not entry.is_sidechain]
    if not main:
        raise InvalidInput(Problem(path, None, "this is a subagent's file. Name that of the session that started it."))
    project = next((entry.cwd for entry in main if entry.cwd), None)
    if project is None:
        raise InvalidInput(Problem(path, None, f"no line has a 'cwd', so this is not a session's own file. {_WHERE}"))
    kept = _up_to_limit(_without_rewound(main, notes), notes)
    subagents = [entry for entry in entries if entry.is_sidechain]
    for file in sorted((path.parent / path.stem / "subagents").rglob("agent-*.jsonl")):
        subagents += _read(file, notes, may_be_empty=True)
    subagents = sorted(during(kept, main, subagents), key=lambda entry: entry.timestamp)
    merged = list(heapq.merge(kept, subagents, key=lambda entry: entry.timestamp))
    events = list(calls_and_attachments(merged))
    calls = [event for event in events if isinstance(event, Call)]
    turns = list(turns_in(kept, notes))
    notes += _not_recorded(kept, calls, has_subagents=bool(subagents))
    loaded = (_SKILL_FOLDER.match(text_of(entry.message.content)) for entry in merged if entry.is_meta)
    return Session(
        key=main[0].uuid,
        project=pure_path(project),
        turns=turns,
        files=first_reads(events, pure_path(project)),
        tools=tools_needed(calls, notes),
        answers=answers_given(calls),
        skills=skills_called(calls),
        skill_folders=[pure_path(found[1].strip()) for found in loaded if found],
        most_replies=_most_replies(kept),
        commands=[f"{c.argument('command')}\n{text_of(c.result.content)}" for c in calls if c.tool in ("Bash", "Grep")],
        notes=list(dict.fromkeys(notes)),
    )


def _read(path: Path, notes: list[str], may_be_empty: bool = False) -> list[Entry]:
    """The file's entries, each once: a resumed session may repeat them."""
    damaged: list[int] = []
    entries: dict[str, Entry] = {}
    for entry in read_entries(path, damaged):
        entries.setdefault(entry.uuid, entry)
    if not entries and not may_be_empty:
        cause = "this line is no entry of a Claude Code session" if damaged else "this file holds no conversation"
        raise InvalidInput(Problem(path, damaged[0] if damaged else None, f"{cause}. {_WHERE}"))
    if damaged:
        lines = f"{'line' if len(damaged) == 1 else 'lines'} {listed(list(map(str, damaged)))}"
        notes.append(f"Left out: {lines} of {path.name}, cut off or damaged. See that no turn or file is missing.")
    return list(entries.values())


def _without_rewound(main: Sequence[Entry], notes: list[str]) -> list[Entry]:
    abandoned = rewound(main)
    if turns := list(turns_in([entry for entry in main if entry.uuid in abandoned], [])):
        notes.append(f"Left out: {count(len(turns), 'turn')} that you rewound, and the files that were read there.")
    return [entry for entry in main if entry.uuid not in abandoned]


def _up_to_limit(entries: list[Entry], notes: list[str]) -> list[Entry]:
    turns = [turn for turn in turns_in(entries, []) if turn.is_for_model]
    if len(turns) <= MAX_TURNS:
        return entries
    notes.append(f"Left out: the last {count(len(turns) - MAX_TURNS, 'turn')}, past the limit of {MAX_TURNS}.")
    return entries[: [entry.uuid for entry in entries].index(turns[MAX_TURNS].uuid)]


def _not_recorded(entries: Sequence[Entry], calls: Sequence[Call], has_subagents: bool) -> Iterator[str]:
    used = {call.tool for call in calls}
    if "Bash" in used:
        yield "Left out: the git history, programs and files that only shell commands used. Add those that the task needs."
    if "Agent" in used and not has_subagents:
        yield "Left out: what subagents read. That is kept in a folder beside the session's file, which is not there."
    if any(entry.attachment.type in ("instructions", "nested_memory") for entry in entries):
        yield "Left out: the rules that Claude Code loaded, such as CLAUDE.md. Trials get those of the skill's project."
    if any(entry.attachment.type == "selected_lines_in_ide" for entry in entries):
        yield "Left out: what your editor said was open or selected. Put it into the prompt if it mattered."


def _most_replies(entries: Sequence[Entry]) -> int:
    replies: list[set[str | None]] = [set()]
    for entry in entries:
        if entry.is_from_user:
            replies.append(set())
        elif entry.type == "assistant":
            replies[-1].add(entry.message.id)
    return max(map(len, replies))
