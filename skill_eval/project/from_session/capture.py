"""Makes the prompts, files and setup of a scenario from a session."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.agents.claude_code.session_log.reading import Session, read_session
from skill_eval.agents.claude_code.session_log.turns import Turn
from skill_eval.agents.claude_code.tools import GRANTED_TOOLS
from skill_eval.core.case import Limits
from skill_eval.core.errors import InvalidInput, Problem
from skill_eval.core.record import digest
from skill_eval.core.wording import listed
from skill_eval.formats.native.loader import PLACEHOLDER
from skill_eval.project.from_session.own_files import OwnFiles
from skill_eval.project.from_session.planting import Planting, moved_files
from skill_eval.project.from_session.scrubbing import Scrubber

_SECONDS_PER_TURN = 150
_SUFFIXES = {
    "image/jpeg": "jpg",
    "image/png": "png",
    "image/gif": "gif",
    "image/webp": "webp",
    "application/pdf": "pdf",
}


@dataclass(frozen=True)
class Capture:
    """A session as a scenario. Every text in it has been scrubbed."""

    session_id: str
    """Names the session without leading back to it."""
    prompts: list[str]
    files: dict[str, str | bytes]
    setup: dict[str, object]
    expectations: list[str]
    canaries: dict[str, str]
    """What kind of credential each canary stands for."""
    paths_replaced: int
    tools_to_allow: list[str]
    """The tools of the scenario that a run must be told to allow."""
    notes: list[str]
    """What was left out or changed."""


def capture(path: Path, own: OwnFiles, expectations: Sequence[str]) -> Capture:
    """Raises InvalidInput if the file is no session, or has no turn of the user's."""
    session = read_session(path)
    moved = moved_files(session)
    scrubber = Scrubber(session, expectations, {old: name for name, typed in moved.values() for old in typed})
    planting, notes = Planting(session, own, scrubber), list(session.notes)
    for seen, file in session.files.items():
        planting.add_seen(seen, file, moved[seen][0] if seen in moved else None)
    prompts = [scrubber.text(prompt) for turn in session.turns if (prompt := _prompt(turn, planting, notes))]
    if not prompts:
        raise InvalidInput(Problem(path, None, "you asked the agent for nothing in this session. Name another one."))
    setup = _setup(session, len(prompts), scrubber, notes)
    expected = [_without_placeholder(scrubber.text(text.strip()), notes) for text in expectations]
    canaries, paths_replaced = dict(scrubber.stand_ins.used), scrubber.paths.replaced
    notes += [*_on_skills(session, own), *planting.notes()]
    return Capture(
        session_id=digest(session.key)[:8],
        prompts=prompts,
        files=planting.files,
        setup=setup,
        expectations=list(dict.fromkeys(expected)),
        canaries=canaries,
        paths_replaced=paths_replaced,
        tools_to_allow=[tool for tool in session.tools if tool in GRANTED_TOOLS],
        notes=list(dict.fromkeys(map(scrubber.text, notes))),
    )


def _prompt(turn: Turn, planting: Planting, notes: list[str]) -> str:
    """The turn as a scenario's prompt. Empty if it has no place in one."""
    own = planting.own
    text = own.cut_from(turn.text).strip()
    if text != turn.text.strip():
        notes.append(
            f"Left out: the lines of a prompt that quote the {own.subject.kind}, which the trials without it must not get."
        )
    if own.is_called(turn.command):
        text = f"/{turn.command} {text}".strip()
    elif turn.command and turn.is_for_model and text:
        notes.append(f"Left out: the command /{turn.command}, which a trial does not have. Its arguments are the turn.")
    elif turn.command:
        notes.append(f"Left out: the command /{turn.command}.")
        return ""
    return _without_placeholder(_with_pasted(text, turn, planting), notes).replace("\0", "")


def _with_pasted(text: str, turn: Turn, planting: Planting) -> str:
    """A prompt is only text. So what was pasted into it is planted, and the prompt names the file."""
    for media_type, content in turn.pasted:
        number = 1 + sum(name.startswith("pasted-") for name in planting.files)
        name = f"pasted-{number}.{_SUFFIXES.get(media_type, 'bin')}"
        if planting.add(name, content):
            text, replaced = re.subn(r"\[Image #\d+\]", f"[{name}]", text, count=1)
            if not replaced:
                text = f"{text}\n\n[Attached: {name}]".strip()
    return text


def _without_placeholder(text: str, notes: list[str]) -> str:
    if PLACEHOLDER in text:
        notes.append(f"The colon after {PLACEHOLDER[:-1]} is gone, since a set that has one is taken to be unfinished.")
    return re.sub(f"{PLACEHOLDER}+", PLACEHOLDER[:-1], text)


def _setup(session: Session, turns: int, scrubber: Scrubber, notes: list[str]) -> dict[str, object]:
    setup: dict[str, object] = {}
    defaults = Limits()
    if session.tools:
        setup["tools"] = list(session.tools)
    if (replies := session.most_replies * 3 // 2) > defaults.max_turns:
        setup["max_turns"] = min(replies, 1000)
    if (seconds := max(turns * _SECONDS_PER_TURN, replies * 10)) > defaults.timeout_s:
        setup["timeout_s"] = min(seconds, 7200)
    answers = {
        scrubber.text(asked): _without_placeholder(scrubber.text(a), notes) for asked, a in session.answers.items()
    }
    if len(answers) == 1:  # the agent never words a question the same way twice
        setup["answers"] = [{"answer": answer} for answer in answers.values()]
    elif answers:
        setup["answers"] = [{"question": _literally(asked), "answer": answer} for asked, answer in answers.items()]
        notes.append(
            "Shorten each `question` in `answers` to a key word: a trial that asks in other words is not scored."
        )
    return setup


def _literally(question: str) -> str:
    """A pattern for the question's first line."""
    return re.sub(r"[\\^$.|?*+()\[\]{}:]", lambda sign: f"\\{sign[0]}", question.strip().partition("\n")[0][:300])


def _on_skills(session: Session, own: OwnFiles) -> list[str]:
    called = [*session.skills, *(turn.command for turn in session.turns)]
    notes = []
    if others := [name for name in dict.fromkeys(session.skills) if not own.is_called(name)]:
        notes.append(f"Left out: the other skills that the agent loaded, {listed(others)}. Add one with `skills:`.")
    if own.subject.kind == "skill" and not any(map(own.is_called, called)):
        notes.append(f"{own.subject.name} did not load in this session. If it should have, add a trigger prompt too.")
    return notes
