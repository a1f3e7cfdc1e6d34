"""The errors in a command's output that tell of something absent. The exit code says nothing, as a pipe can hide it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from skill_eval.obstacles.scripts import node_package

MAX_LINE_CHARS = 1000
SignKind = Literal["program", "python", "node", "file", "host", "port", "variable"]

_NAME = r"(?P<name>\w[\w.+-]*)"
_HOST = r"(?P<name>[A-Za-z0-9][A-Za-z0-9.-]*\.[A-Za-z][A-Za-z0-9-]*)"
_LOOPBACK = r"(?:127\.0\.0\.1|localhost|::1)"
_VARIABLE = r"(?P<name>[A-Z][A-Z0-9_]{2,})"
_IS_NOT_SET = r"(?: environment variable| env var)? (?:is not set|not set|must be set|is required)"
_NO_FILE = "No such file or directory"
_PATTERNS: tuple[tuple[SignKind, str], ...] = (
    ("program", rf"(?:^|: ){_NAME}: command not found"),
    ("program", rf"^(?:zsh|\(eval\)):(?:\d+:)? command not found: {_NAME}$"),
    ("program", rf"^\S+: (?:line )?\d+: (?:exec: )?{_NAME}: not found"),
    ("program", rf"(?:\benv|^xargs|^\w+: failed to run command):? [‘']?{_NAME}[’']?: {_NO_FILE}"),
    ("program", rf"\bspawn(?:Sync)? {_NAME} ENOENT"),
    ("python", rf"(?:Error|python[\d.]*(?:\.exe)?): No module named '?{_NAME}"),
    ("python", rf"Missing optional dependency '{_NAME}'"),
    ("node", r"Cannot find (?:module|package) '(?P<name>[^']+)'"),
    ("file", r"Cannot find module '(?P<name>[./][^']+)'"),
    ("file", rf"(?i:{_NO_FILE})(?::|, \w+) '(?P<name>[^']+)'"),
    ("file", rf"['‘](?P<name>[^'‘’]+)['’](?: for reading)?: (?:\[Errno 2\] )?{_NO_FILE}"),
    ("file", rf"(?:: |can't read |open file )(?P<name>[^:'‘’]+): {_NO_FILE}"),
    ("variable", rf"KeyError: '{_VARIABLE}'"),
    ("variable", rf"\b{_VARIABLE}(?:: unbound variable|: parameter (?:null or )?not set|{_IS_NOT_SET})"),
    ("variable", rf"(?i:\b(?:export|set)) \$?{_VARIABLE}\b"),
    # The sandbox reports what its proxy refuses. These come from programs that pass the proxy by.
    ("host", rf"getaddrinfo (?:EAI_AGAIN|ENOTFOUND) {_HOST}"),
    ("host", rf"(?:Could not resolve host(?:name)?:?|Failed to resolve|unable to resolve host address) ['‘]?{_HOST}"),
    ("port", rf"Failed to connect to {_LOOPBACK} port (?P<name>\d+)"),
    ("port", rf"ECONNREFUSED {_LOOPBACK}:(?P<name>\d+)"),
)
_HINTS = re.compile(
    r"not found|[Nn]o such file|ENOENT|No module|Missing optional|Cannot find|getaddr|resolve|onnect|KeyError|[Ss]et\b|[Ee]xport|unbound|required"
)
_REFUSED = re.compile(r"Connection refused|\AExit code 7\b")
"""The second is all that `curl -s` says."""
_UNRESOLVED = re.compile(r"Temporary failure in name resolution")
_PYTHON_SPAWN = "_execute_child"


@dataclass(frozen=True)
class Sign:
    kind: SignKind
    name: str
    quote: str
    """The words of the error, to tell it from the same words in a file."""


def signs_in(command: str, output: str) -> list[Sign]:
    lines = [line[:MAX_LINE_CHARS].rstrip() for line in output.splitlines() if _HINTS.search(line)]
    found = [sign for line in dict.fromkeys(lines) for sign in _of_line(line, _PYTHON_SPAWN in output)]
    # Python names neither the host nor the port, so those are taken from the command.
    if error := _REFUSED.search(output):
        found += [Sign("port", port, error[0]) for port in re.findall(rf"{_LOOPBACK}:(\d+)", command)]
    if error := _UNRESOLVED.search(output):
        found += [Sign("host", host, error[0]) for host in re.findall(rf"://{_HOST}", command)]
    return list(dict.fromkeys(found))


def _of_line(line: str, python_started_a_program: bool) -> Iterator[Sign]:
    for kind, pattern in _PATTERNS:
        if not (found := re.search(pattern, line)):
            continue
        name, quote = found["name"], found[0].removeprefix(": ")
        if kind == "file" and python_started_a_program and "FileNotFoundError" in line and re.fullmatch(_NAME, name):
            yield Sign("program", name, quote)
        elif kind == "node":
            if package := node_package(name):
                yield Sign(kind, package, quote)
        # Where a submodule is missing its package is there, and the import is wrong.
        elif kind != "python" or "." not in name:
            yield Sign(kind, name, quote)
