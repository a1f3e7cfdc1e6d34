"""Applies a setup block to a scenario."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from skill_eval.core.case import Case, SetupCommand
from skill_eval.core.files import Blob, Tree
from skill_eval.core.record import digest
from skill_eval.core.toolbox import Packages, Toolbox
from skill_eval.formats.fixtures import plant
from skill_eval.formats.native.mcp import McpSetup, read_mcp
from skill_eval.formats.native.named_files import Fixtures
from skill_eval.formats.native.packages import node_packages, python_packages, with_overrides
from skill_eval.formats.native.setup_keys import Setup
from skill_eval.formats.parsing import Document, Place
from skill_eval.formats.trees import real_path

_SET_FILE = re.compile(r"""\$\{?SKILL_EVAL_SET\}?"?/([^\s"';&|)<>]+)""")
_LEAVES_ITS_FOLDER = re.compile(r"SKILL_EVAL_SET|\bdirname\b.*/\.\./|__file__.*(\.parent\.parent|\.\.)")
T = TypeVar("T")


@dataclass
class SetupBlock:
    """A setup block, and where it was written. What it names is read once, however many scenarios it applies to."""

    keys: Setup
    document: Document
    place: Place = ()

    def line(self, key: str) -> int:
        return self.document.line((*self.place, key))

    @cached_property
    def files(self) -> Tree:
        """The files to plant. `applied_to` leaves them to the caller, who knows whether a clash is a mistake."""
        planted: Tree = {}
        line, document = self.line("files") if self.keys.files else 0, self.document
        for name in self.keys.files:
            plant(planted, self._fixtures.read(name, line), document.path, line, document.notes)
        return planted

    def applied_to(self, case: Case) -> Case:
        """The case with every key that was given, apart from `files`. The environment's lists and variables add up."""
        keys, environment = self.keys, case.environment
        if "tags" in keys.model_fields_set:
            case = case.replace(tags=keys.tags)
        if keys.tools is not None:
            case = case.replace(tools=case.tools.replace(offered=keys.tools))
        if "user" in keys.model_fields_set:
            case = case.with_conversation(user=keys.user)
        if "run" in keys.model_fields_set:
            case = case.with_environment(setup_command=self._command)
        if keys.mcp is not None:
            case = self._mcp.applied_to(case)
        case = case.with_conversation(**self._given("answers", "approvals")).with_environment(
            variables=environment.variables | self._variables,
            toolbox=_together(environment.toolbox, self._toolbox),
            hosts=_joined(environment.hosts, keys.network),
            skills=_joined(environment.skills, keys.skills),
        )
        return case.replace(
            limits=case.limits.replace(**self._given("max_turns", "timeout_s")),
            expected_obstacles=_joined(case.expected_obstacles, keys.expect_obstacles),
        )

    def _given(self, *names: str) -> dict[str, Any]:
        given = self.keys.model_fields_set
        return {key: value for key, value in self.keys if key in names and key in given and value is not None}

    @property
    def _fixtures(self) -> Fixtures:
        return Fixtures(self.document.path, self.document.notes)

    @cached_property
    def _mcp(self) -> McpSetup:
        return read_mcp(self.keys.mcp, self.document, (*self.place, "mcp"))

    @cached_property
    def _variables(self) -> dict[str, str]:
        typed = self.document.as_typed((*self.place, "env")) if self.keys.env else {}
        return {name: typed.get(name, value) if value else "" for name, value in self.keys.env.items()}

    @cached_property
    def _command(self) -> SetupCommand | None:
        script, folder = (self.keys.run or "").strip(), self.document.path.parent
        if not script:
            return None
        named = {name: real_path(folder, name) for name in _SET_FILE.findall(script)}
        contents = {name: Blob.from_file(path).digest for name, path in named.items() if path.is_file()}
        return SetupCommand(script=script, digest=digest(script, contents), folder=folder)

    @cached_property
    def _toolbox(self) -> Toolbox:
        keys, document = self.keys, self.document
        return Toolbox(
            path=tuple(map(self._programs_in, keys.path)),
            python=Packages(wanted=python_packages(keys.python, document, (*self.place, "python"))),
            node=Packages(wanted=node_packages(keys.node, document, (*self.place, "node"))),
            requires=keys.requires,
        )

    def _programs_in(self, name: str) -> Tree:
        """A folder for PATH. Its programs are made executable, since a checkout may have lost that."""
        if real_path(self.document.path.parent, name).is_file():
            self.document.error((*self.place, "path"), f"'{name}' is a file. Name the folder that holds it.")
        files = self._fixtures.read(name, self.line("path"))
        if outward := [path for path, blob in files.items() if _LEAVES_ITS_FOLDER.search(blob.text(limit=100_000))]:
            fix = f'Keep its data in {name}/, and read it as "$(dirname "$0")/FILE".'
            self.document.warn((*self.place, "path"), f"{name}/{outward[0]} can see no other file of the set. {fix}")
        return {path: _as_program(blob) for path, blob in files.items()}


def _as_program(blob: Blob) -> Blob:
    """A script that was saved with a byte order mark or CRLF would not start, so those are removed."""
    if blob.text(limit=16).startswith("#!"):
        blob = Blob.of(blob.read().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
    return blob.replace(executable=True)


def _together(earlier: Toolbox, later: Toolbox) -> Toolbox:
    """Both toolboxes as one. The later one's folders come first on PATH."""
    return Toolbox(
        path=(*later.path, *(folder for folder in earlier.path if folder not in later.path)),
        python=Packages(wanted=with_overrides(earlier.python.wanted, later.python.wanted)),
        node=Packages(wanted=with_overrides(earlier.node.wanted, later.node.wanted)),
        requires=_joined(earlier.requires, later.requires),
    )


def _joined(earlier: Iterable[T], later: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys([*earlier, *later]))
