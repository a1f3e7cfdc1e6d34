"""Finds the reads and searches in a shell script. Codex has no other tool for them."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from skill_eval.agents.confined import actions
from skill_eval.content.shell.commands import commands_in
from skill_eval.core.transcript import ToolAction

_READERS = {"cat": "", "nl": "-s -w", "head": "-n -c", "tail": "-n -c", "sed": "-e -f"}
_SEARCHERS = dict.fromkeys(("rg", "grep"), "-e -f -g -t -T -m -A -B -C -M --glob --type --regexp --max-count")
_LISTERS = {"ls": "", "find": ""}
_VALUE_OPTIONS = _READERS | _SEARCHERS | _LISTERS
"""For each program, its options that take the next word."""
_SHOW_NO_FILE = {"cd", "pwd", "echo", "printf", "true", "wc"}
_SED_WRITES = re.compile(r"-\w*i\S*|--in-place.*|.*\bw .*")
_DOES_MORE = re.compile(r"-delete|-f(print|ls).*|-exec.*|-ok.*|--pre(=.*)?")
_REDIRECTION = re.compile(r"\d*(<|>[>&|]?|&>>?)")


@dataclass
class Script:
    cwd: str
    parts: list[ToolAction] = field(default_factory=list)
    does_more: bool = False
    """Whether it does anything but read and search."""
    has_unknown_paths: bool = False
    """Whether it reads a file whose name only the shell knows."""

    def take(self, command: list[str]) -> None:
        program, *words = command
        if _REDIRECTION.fullmatch(program):
            self._redirection(program, words)
            return
        words = list(takewhile(lambda word: not _REDIRECTION.fullmatch(word), words))
        if program == "cd" and words:
            self.cwd = actions.full_path(words[0], self.cwd)
        if program not in _VALUE_OPTIONS:
            self.does_more |= program not in _SHOW_NO_FILE
            return
        self.does_more |= any(map((_SED_WRITES if program == "sed" else _DOES_MORE).fullmatch, words))
        operands = list(_operands(program, words))
        has_pattern = bool({"-e", "-f", "--regexp"} & set(words))
        if program in _READERS:
            files = operands[1:] if program == "sed" and not has_pattern else operands
            self.parts += map(actions.reading, self._paths(files))
        elif program in _LISTERS or "--files" in words:
            self.parts += (actions.finding_files("*", path) for path in self._paths(operands or ["."]))
        else:
            self._search(program, words, [_after(words, "-e"), *operands] if has_pattern else operands)

    def _search(self, program: str, words: list[str], operands: list[str]) -> None:
        pattern, *files = operands or [""]
        is_recursive = program == "rg" or any(re.match(r"-\w*[rR]", word) for word in words)
        self.parts += (
            actions.finding_text(pattern, path) for path in self._paths(files or (["."] if is_recursive else []))
        )

    def _redirection(self, operator: str, words: list[str]) -> None:
        if operator == "<":
            self.parts += map(actions.reading, self._paths(words))
        elif not operator.endswith("&"):
            self.does_more |= words != ["/dev/null"]

    def _paths(self, words: list[str]) -> Iterator[str]:
        for word in words:
            if not word or re.search(r"[$`{]", word):
                self.has_unknown_paths = True
            else:
                matches = sorted(glob.glob(word, root_dir=self.cwd)) if re.search(r"[*?[]", word) else []  # noqa: PTH207
                yield from (actions.full_path(name, self.cwd) for name in matches or [word])


def action_of(text: str, cwd: str, has_shell: bool, in_background: bool) -> ToolAction:
    """`has_shell` tells whether the scenario offers one. If it does not, a script stands in for the file tools."""
    script, running = Script(cwd), actions.running(text, in_background)
    for command in commands_in(text):
        script.take(command)
    reads = actions.all_of(script.parts) if script.parts else ToolAction(kind="other")
    may_hide_reads = script.has_unknown_paths or (script.does_more and not has_shell)
    action = (
        reads.replace(command=text) if script.parts and not script.does_more else running.replace(paths=reads.paths)
    )
    return action.replace(
        counts_as=(*reads.counts_as, *(running.counts_as if has_shell or action.kind == "run" else ())),
        may_count_as=("Read", "Glob", "Grep") if may_hide_reads else (),
    )


def _operands(program: str, words: list[str]) -> Iterator[str]:
    if program == "find":
        yield from takewhile(lambda word: not word.startswith(("-", "(", "!")), words)
        return
    options = _VALUE_OPTIONS[program].split()
    for before, word in pairwise(["", *words]):
        if not word.startswith("-") and before not in options:
            yield word


def _after(words: list[str], option: str) -> str:
    return next((word for before, word in pairwise(words) if before == option), "")
