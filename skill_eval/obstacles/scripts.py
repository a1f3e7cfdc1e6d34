"""What a script needs: the modules that it imports and the programs that it starts."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

from skill_eval.content.inline_requirements import inline_requirements
from skill_eval.content.shell import commands_in
from skill_eval.core.files import Blob
from skill_eval.obstacles.known import PROGRAMS

Language = Literal["python", "node", "shell"]
MAX_SCRIPT_BYTES = 300_000
_SUFFIXES: dict[str, Language] = {
    ".py": "python", ".js": "node", ".mjs": "node", ".cjs": "node", ".ts": "node", ".sh": "shell", ".bash": "shell",
}  # fmt: skip
_INTERPRETERS: dict[str, Language] = {"python": "python", "uv run": "python", "node": "node", "sh": "shell"}
_NODE_IMPORT = re.compile(
    r"""^(?:import\s(?!type\b)(?:[^;'"]{0,500}\sfrom\s)?|(?!\s*(?://|\*)).{0,200}\b(?:require|import)\()\s*['"]([^'"\n]+)['"]""",
    re.MULTILINE,
)
_STARTS_PROGRAM = re.compile(r"""(?:\[|\b(?:which|system|spawn\w*|exec\w*)\()\s*["'`]([\w.+-]+)["'` ]""")
_NODE_BUILTINS = """
    assert async_hooks buffer child_process cluster console constants crypto dgram dns events fs http http2 https module
    net os path perf_hooks process querystring readline stream string_decoder timers tls tty url util v8 vm
    worker_threads zlib
"""


@dataclass(frozen=True)
class Need:
    kind: Literal["python", "node", "program"]
    name: str


@dataclass(frozen=True)
class Script:
    path: str
    language: Language
    text: str
    inline_dependencies: tuple[str, ...] | None
    """The packages that it declares as in PEP 723; None if it has no such block."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path).stem

    def needs(self, optional_too: bool = False) -> list[Need]:
        """What it cannot do without, its own neighbours included. `optional_too` adds imports that it may get by without."""
        if self.language == "shell":
            return [Need("program", name) for name in programs_in(self.text)]
        if self.language == "python":
            found = [Need("python", name) for name in _python_imports(self.text, optional_too)]
        else:
            packages = filter(None, map(node_package, _NODE_IMPORT.findall(self.text)))
            found = [Need("node", name) for name in packages]
        if re.search(r"subprocess|child_process|os\.system|shutil\.which", self.text):
            found += [Need("program", name) for name in _STARTS_PROGRAM.findall(self.text) if name in PROGRAMS]
        return list(dict.fromkeys(found))


def script_of(path: str, blob: Blob) -> Script | None:
    """The file as a script; None if it is none."""
    suffix = PurePosixPath(path).suffix.lower()
    if blob.kind != "file" or blob.size > MAX_SCRIPT_BYTES or (suffix and suffix not in _SUFFIXES):
        return None
    language = _SUFFIXES.get(suffix)
    if language is None and (first_line := blob.text(limit=200).partition("\n")[0]).startswith("#!"):
        language = next((each for word, each in _INTERPRETERS.items() if word in first_line), None)
    if language is None:
        return None
    return Script(path, language, blob.text().replace("\r\n", "\n"), inline_requirements(path, blob))


@lru_cache(maxsize=512)
def programs_in(shell_script: str) -> list[str]:
    """The programs that a shell script starts or looks for, without the functions that it defines."""
    functions = set(shell_functions(shell_script))
    names = []
    for program, *arguments in commands_in(shell_script):
        if program in ("which", "command", "type", "hash"):
            names += arguments[:3]
        elif arguments[:1] != ["="]:  # an assignment with a stray space
            names.append(program)
    return [name for name in dict.fromkeys(names) if re.fullmatch(r"\w[\w.+-]*", name) and name not in functions]


def shell_functions(shell_script: str) -> list[str]:
    found = re.findall(r"^[ \t]*(?:function[ \t]+([\w-]+)|([\w-]+)[ \t]*\(\))", shell_script, re.MULTILINE)
    return [first or second for first, second in found]


def node_package(specifier: str) -> str:
    """The package that an import names; empty for a path or a module of Node's own."""
    found = re.match(r"(@[\w.-]+/)?\w[\w.-]*(?=/|$)", specifier)
    return found[0] if found and found[0] not in _NODE_BUILTINS.split() else ""


@lru_cache(maxsize=512)
def _python_imports(text: str, optional_too: bool) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about the script's own escapes
            tree = ast.parse(text)
        names = list(_imported_below(tree, optional_too))
    except (SyntaxError, ValueError, RecursionError):
        return []
    return [name for name in names if name not in sys.stdlib_module_names]


def _imported_below(node: ast.AST, optional_too: bool) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        if node.module and not node.level:
            yield node.module.partition(".")[0]
    elif not isinstance(node, ast.expr) and (optional_too or not _is_optional(node)):
        for child in ast.iter_child_nodes(node):
            yield from _imported_below(child, optional_too)


def _is_optional(node: ast.AST) -> bool:
    """Whether the script goes on if an import in this statement fails, or may never get to it."""
    if isinstance(node, ast.If):
        return "__main__" not in ast.unparse(node.test)
    if isinstance(node, ast.Try) and node.handlers:
        return not re.search(r"\braise\b|\bexit\(", ast.unparse(node.handlers[0]))
    return False
