"""Works out how each file was when the agent first met it. Only the session is read, never the disk."""

import ntpath
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath, PurePosixPath, PureWindowsPath

from skill_eval.agents.claude_code.session_log.calls import Call
from skill_eval.agents.claude_code.session_log.entries import Entry, text_of
from skill_eval.agents.claude_code.session_log.read_results import Excerpt, Reading, reading_in, reading_of
from skill_eval.content.local_paths import home_in
from skill_eval.content.shell import commands_in

_CAT = re.compile(r"""\s*cat\s+(?:"([^"$`]+)"|'([^']+)'|([\w~./][\w./@+-]*))\s*""")
_CUT_OUTPUT = re.compile(r"<persisted-output>|\[\d+ (?:lines|characters) truncated\]|^\(Bash completed with no")
_READ_ONLY_PROGRAMS = {"cat", "head", "tail", "grep", "rg", "wc", "ls", "stat", "file", "diff", "test", "echo", "<"}
_CHANGES_ONLY_WHAT_IT_NAMES = re.compile(
    r"(?:cd|pwd|which|find|tree|sort|uniq|cut|sed|awk|jq|mkdir|touch|rm|>>|git (?:status|log|diff|show|branch|blame))(?: |$)"
)


@dataclass
class SeenFile:
    """What a session shows of one file, before the agent changed it."""

    whole: str | bytes | None = None
    lines: dict[int, str] = field(default_factory=dict)
    """The lines that partial reads showed, by number."""
    total_lines: int | None = None
    is_made_by_agent: bool = False
    is_changed: bool = False
    """Whether the agent has changed it, so that later reads no longer count."""
    follows_command: bool = False
    """Whether a shell command may have made or changed it before it was read: one that named it, or ran any code."""

    @property
    def content(self) -> str | bytes | None:
        """The file, with blank lines for those above and between the ones that were read. None if nothing was."""
        if self.whole is not None or not self.lines:
            return self.whole
        text = "\n".join(self.lines.get(number, "") for number in range(1, max(self.lines) + 1))
        return text if max(self.lines) == self.total_lines else text + "\n"

    @property
    def is_partial(self) -> bool:
        return self.whole is None and len(self.lines) != self.total_lines


def pure_path(text: str) -> PurePath:
    """A path of the machine that wrote the session, which may have another operating system than this one."""
    if re.match(r"[A-Za-z]:[\\/]|\\\\", text):
        return PureWindowsPath(ntpath.normpath(text))
    return PurePosixPath(posixpath.normpath(text))


def first_reads(events: Iterable[Call | Entry], project: PurePath) -> dict[PurePath, SeenFile]:
    """Every file that the agent read, changed or found by a search, by its absolute path."""
    tracker = _Tracker(project)
    for event in events:
        if isinstance(event, Call):
            tracker.follow(event)
        elif event.attachment.filename and event.attachment.type != "compact_file_reference":
            tracker.read(event.attachment.filename, event.cwd, reading_in(event.attachment.content))
    return tracker.files


@dataclass
class _Tracker:
    project: PurePath
    files: dict[PurePath, SeenFile] = field(default_factory=dict)
    named_in_commands: set[PurePath] = field(default_factory=set)
    written_by_commands: set[PurePath] = field(default_factory=set)
    has_run_code: bool = False

    def follow(self, call: Call) -> None:
        name, result = call.argument("file_path") or call.argument("notebook_path"), call.entry.tool_use_result
        if call.tool == "Bash" and not call.entry.tool_denial_kind:
            self._run(call)
        elif call.result.is_error:
            if call.tool == "Read" and "exceeds maximum" in text_of(call.result.content):
                self.read(name, call.cwd, None)
        elif call.tool == "Read":
            self.read(name, call.cwd, reading_of(call))
        elif call.tool in ("Edit", "Write", "NotebookEdit"):
            self._change(name, call)
        elif call.tool in ("Glob", "Grep") and isinstance(found := result.get("filenames"), list):
            hits = re.findall(r"(?m)^((?:\w:)?[^:\n]+\.\w+):\d+:", str(result.get("content") or ""))
            for each in (*found, *hits):
                self._file(str(each), call.cwd)

    def read(self, name: str, cwd: str, reading: Reading) -> None:
        file, path = self._file(name, cwd), self._path(name, cwd)
        if file.is_changed or file.whole is not None:
            return
        if not file.lines and path in self.written_by_commands:
            file.is_made_by_agent = file.is_changed = True
            return
        file.follows_command = self.has_run_code or path in self.named_in_commands
        if isinstance(reading, Excerpt):
            file.lines = reading.lines | file.lines
            file.total_lines = file.total_lines or reading.total
        elif not (file.lines and path in self.written_by_commands):
            file.whole = reading

    def _change(self, name: str, call: Call) -> None:
        result, file = call.entry.tool_use_result, self._file(name, call.cwd)
        original = result.get("originalFile", result.get("original_file"))
        is_new = text_of(call.result.content).startswith("File created") or call.use.input.get("old_string") == ""
        if (is_new or result.get("type") == "create") and not file.is_changed and file.content is None:
            file.is_made_by_agent = True
        elif isinstance(original, str):
            self.read(name, call.cwd, original)
        file.is_changed = True

    def _run(self, call: Call) -> None:
        script, output = call.argument("command"), text_of(call.result.content)
        if (cat := _CAT.fullmatch(script)) and not call.result.is_error:
            printed = str(call.entry.tool_use_result.get("stdout", output))
            reading = None if _CUT_OUTPUT.search(output) else printed.removesuffix("\n") + "\n"
            self.read(cat[1] or cat[2] or cat[3], call.cwd, reading)
            return
        for words in commands_in(script):
            paths = {self._path(word, call.cwd) for word in words[1:] if word and not word.startswith("-")}
            if words[0] in (">", "&>", ">|", "2>") or (words[0] == "tee" and "-a" not in words):
                self.written_by_commands |= paths
            elif words[0] not in _READ_ONLY_PROGRAMS:
                self.named_in_commands |= paths
                self.has_run_code = self.has_run_code or not _CHANGES_ONLY_WHAT_IT_NAMES.match(" ".join(words))
            elif words[0] in ("cat", "head", "tail"):
                for path in sorted(path for path in paths if path.suffix):
                    self.files.setdefault(path, SeenFile())

    def _file(self, name: str, cwd: str) -> SeenFile:
        return self.files.setdefault(self._path(name, cwd), SeenFile())

    def _path(self, name: str, cwd: str) -> PurePath:
        if name.startswith("~/"):
            return pure_path(str((home_in(self.project) or PurePosixPath("/~")) / name[2:]))
        return pure_path(str((pure_path(cwd) if cwd else self.project) / name))
