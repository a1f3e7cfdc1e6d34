"""The lines of a session file, as records."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from skill_eval.core.errors import InvalidInput, Problem
from skill_eval.core.files import encoding_of
from skill_eval.core.text import is_unicode

MAX_BYTES = 500_000_000


class Lenient(BaseModel):
    """Part of a session file. Claude Code adds keys in every release, so unknown ones are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True, defer_build=True)


def _as_blocks(content: object) -> object:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content if isinstance(content, list) else []


def _as_object(value: object) -> object:
    return value if isinstance(value, dict) else {}


Object = Annotated[dict[str, Any], BeforeValidator(_as_object)]
Blocks = Annotated[list["Block"], BeforeValidator(_as_blocks)]


class Block(Lenient):
    """A text, an image, a tool call or a tool's result."""

    type: str = ""
    text: str = ""
    source: Object = {}
    id: str = ""
    name: str = ""
    input: Object = {}
    tool_use_id: str = ""
    content: Blocks = []
    is_error: bool | None = None


class Message(Lenient):
    id: str | None = None
    content: Blocks = []


class Attachment(Lenient):
    """Something that Claude Code added to the conversation, such as an @file or a message typed during a turn."""

    type: str = ""
    filename: str | None = None
    content: Object = {}
    prompt: Blocks = []
    command_mode: str | None = None
    is_meta: bool | None = None
    origin: Object = {}


class Entry(Lenient):
    """One line that is part of the conversation."""

    type: str
    uuid: str
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    """What came before a compaction."""
    timestamp: str = ""
    cwd: str = ""
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    row_source: str | None = None
    origin: Object = {}
    message: Message = Field(default_factory=Message)
    content: Blocks = []
    """The text of an entry of the type `system`."""
    attachment: Attachment = Field(default_factory=Attachment)
    tool_use_result: Object = {}
    """A tool's result as data. A subagent's entries have only the text."""
    tool_denial_kind: str | None = None

    def blocks(self, kind: str) -> list[Block]:
        return [block for block in self.message.content if block.type == kind]

    @property
    def is_from_user(self) -> bool:
        """Whether it is a message in the user's name: no tool's result, summary or text that Claude Code injected."""
        is_added = self.is_meta or self.is_sidechain or self.is_compact_summary or self.blocks("tool_result")
        return self.type == "user" and not is_added


def text_of(blocks: list[Block]) -> str:
    return "\n".join(block.text for block in blocks if block.type == "text")


def read_entries(path: Path, damaged: list[int]) -> Iterator[Entry]:
    """The file's entries. The numbers of the lines that cannot be read are added to `damaged`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            limit = f"{MAX_BYTES // 1_000_000} MB"
            raise InvalidInput(
                Problem(path, None, f"the session is over the limit of {limit}. Name a copy of its first lines.")
            )
        with path.open("rb") as start:
            encoding = encoding_of(start.read(16))
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            for number, line in enumerate(file, start=1):
                try:
                    if entry := _entry(line):
                        yield entry
                except UnicodeError as error:
                    raise InvalidInput(Problem(path, number, "this is not UTF-8. Save the file as UTF-8.")) from error
                except (ValueError, ValidationError, RecursionError):
                    damaged.append(number)
    except UnicodeError as error:
        raise InvalidInput(Problem(path, None, "this is not UTF-8. Save the file as UTF-8.")) from error
    except OSError as error:
        raise InvalidInput(Problem(path, None, f"cannot be read ({error.strerror}). Check its permissions.")) from error


def _entry(line: str) -> Entry | None:
    """None for a blank line, or one of Claude Code's own bookkeeping."""
    if not line.strip():
        return None
    data = json.loads(line)
    if not isinstance(data, dict):
        raise ValueError("not an object")
    if "uuid" not in data:
        return None
    if not is_unicode(line):
        raise UnicodeError
    if "\\ud" in line.lower():  # JavaScript cuts a text between the halves of an emoji
        data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    return Entry.model_validate(data)
