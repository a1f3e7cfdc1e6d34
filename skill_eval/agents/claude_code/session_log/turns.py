"""Picks what the user typed out of a session, in which Claude Code also writes in the user's name."""

import base64
import binascii
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from skill_eval.agents.claude_code.session_log.entries import Block, Entry, text_of

_ADDED = re.compile(r"^[ \t]*<(system-reminder|ide_opened_file|ide_selection)>.*?</\1>\n?", re.DOTALL | re.MULTILINE)
_PASTE_MARK = re.compile(r'^</?pasted_content id="\w+">$\n?', re.MULTILINE)
_NOT_TYPED = re.compile(
    r"<(?:local-command-\w+|bash-std\w+|task-notification|teammate-message|session-start-hook|user-prompt-submit-hook"
    r"|user-memory-input|tick|goal)[ >]"
)
_COMMAND = re.compile(r"<command-name>/?(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?", re.DOTALL)
_TYPED_COMMAND = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)
_SAID_ON_DECLINING = re.compile(r"The user doesn't want to proceed.*?the user said:\n(.*?)(?:\n\nNote: .*)?", re.DOTALL)


@dataclass(frozen=True)
class Turn:
    """One message from the user."""

    uuid: str
    text: str
    """For a slash command, its arguments."""
    command: str = ""
    """A slash command's name."""
    is_for_model: bool = True
    """False for a command such as /model, which Claude Code carries out itself."""
    pasted: list[tuple[str, bytes]] = field(default_factory=list)
    """The media type and content of each pasted image or document."""


def turns_in(entries: Sequence[Entry], notes: list[str]) -> Iterator[Turn]:
    """The user's turns. What a scenario cannot repeat is added to `notes`."""
    is_after_caveat = False
    for index, entry in enumerate(entries):
        if entry.is_sidechain:
            continue
        if entry.is_compact_summary:
            notes.append("Left out: the summary of a compacted conversation. The turns that are in the file are kept.")
        elif entry.is_from_user and entry.origin.get("kind", "human") == "human":
            if turn := _turn(entry, entry.message.content, is_after_caveat, notes):
                is_built_in = text_of(entry.message.content).lstrip().startswith("<command-") and (
                    is_after_caveat or _prints_output(entries[index + 1 : index + 2])
                )
                yield replace(turn, is_for_model=not is_built_in)
        elif entry.type == "system" and (command := _COMMAND.match(text_of(entry.content))):
            yield Turn(entry.uuid, (command[2] or "").strip(), command[1], is_for_model=False)
        elif turn := _interjection(entry, notes):
            notes.append("A message that you sent while the agent was working is a turn of its own, after the reply.")
            yield turn
        is_after_caveat = text_of(entry.message.content).startswith("<local-command-caveat>")


def _prints_output(following: Sequence[Entry]) -> bool:
    return any(
        entry.type == "system" or text_of(entry.message.content).startswith("<local-command-") for entry in following
    )


def _interjection(entry: Entry, notes: list[str]) -> Turn | None:
    """A message that was queued during a turn, or given as the reason for declining a tool call."""
    queued = entry.attachment
    if queued.type == "queued_command" and queued.command_mode in (None, "prompt"):
        is_typed = not queued.is_meta and queued.origin.get("kind", "human") == "human"
        return _turn(entry, queued.prompt, False, notes) if is_typed else None
    for result in entry.blocks("tool_result"):
        if result.is_error and (said := _SAID_ON_DECLINING.fullmatch(text_of(result.content))):
            return Turn(entry.uuid, said[1].strip())
    return None


def _turn(entry: Entry, blocks: list[Block], is_after_caveat: bool, notes: list[str]) -> Turn | None:
    whole = re.sub(r"\r\n?", "\n", text_of(blocks))
    if any(added[1] != "system-reminder" for added in _ADDED.finditer(whole)):
        notes.append("Left out: what your editor said was open or selected. Put it into the prompt if it mattered.")
    text = _PASTE_MARK.sub("", _ADDED.sub("", whole)).strip()
    if text.startswith("[Request interrupted by user"):
        notes.append("Left out: your interrupting the agent. In a trial it finishes each turn.")
        return None
    if text.startswith("<bash-input>"):
        notes.append("Left out: the shell commands that you ran with !, and their output.")
        return None
    if _NOT_TYPED.match(text) or entry.row_source == "harness":
        return None
    command = _COMMAND.search(text) if text.startswith("<command-") else None
    if is_after_caveat and not command:  # a skill that runs in a subagent is recorded as it was typed
        command = _TYPED_COMMAND.fullmatch(text)
    pasted = list(_pasted(blocks, notes))
    if command:
        return Turn(entry.uuid, (command[2] or "").strip(), command[1].strip(), pasted=pasted)
    return Turn(entry.uuid, text, pasted=pasted) if text or pasted else None


def _pasted(blocks: list[Block], notes: list[str]) -> Iterator[tuple[str, bytes]]:
    for block in blocks:
        if block.type == "text":
            continue
        if content := embedded(block):
            yield str(block.source.get("media_type")), content
        else:
            notes.append("Left out: an attachment whose content is not in the session.")


def embedded(block: Block) -> bytes | None:
    """The content of an image or a document, if the block holds it."""
    try:
        return base64.b64decode(str(block.source["data"])) if block.source.get("type") == "base64" else None
    except (KeyError, binascii.Error, ValueError):
        return None
