"""Loads a `claude plugin eval` suite: folders that hold case.yaml, prompt.md or both."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_eval.agents.claude_code.tools import GRANTED_TOOLS, HARMLESS_TOOLS, READ_TOOLS, WRITE_TOOLS
from skill_eval.core.case import Case, Conversation, Environment, Limits, Scaffold, Tools
from skill_eval.core.errors import Problem
from skill_eval.core.files import Blob, Tree
from skill_eval.core.subject import Subject
from skill_eval.formats.base import ReadRequest
from skill_eval.formats.contents import MAX_CASES, Contents, RunDefaults
from skill_eval.formats.fixtures import read_fixture
from skill_eval.formats.parsing import Document, Notes, Place, Yaml12Loader, find, parse_yaml, read_markdown, read_text
from skill_eval.formats.plugin_eval.case_keys import SECTIONS, AboutKeys, ContextKeys, PromptKeys, StrictRecord
from skill_eval.formats.plugin_eval.graders import read_graders
from skill_eval.formats.plugin_eval.mocks import read_mocks
from skill_eval.formats.subjects.plugin import no_plugin, read_plugin
from skill_eval.formats.trees import BadPath, real_path

ALWAYS_OFFERED = (*READ_TOOLS, "Skill", "Agent")
_RUN_DEFAULTS = RunDefaults(threshold=1.0, project_rules=False, must_load=False, needs_hooks=True)
_WITHOUT_EFFECT = ("artifact_publish", "growthbook_overrides")
_PLACEHOLDER = re.compile(r"TODO: (describe|write|replace)[^\n]*", re.I)


def load_plugin_cases(folders: Sequence[Path], request: ReadRequest) -> Contents:
    """The cases in the given folders, with their graders as rows."""
    source, plugin = request.source, request.subject_path
    evals = next((folder for folder in (source, *source.parents) if folder.name == "evals"), source)
    root = plugin if plugin and source.is_relative_to(plugin) else evals
    contents = _read_cases(folders, root, request.subject, [source, evals], request.notes)
    if request.subject is None:
        _add_fallback_subject(contents, request)
    return contents


def _add_fallback_subject(contents: Contents, request: ReadRequest) -> None:
    """Makes the first plugin that a case names the subject. If none is named, cases run once, with nothing loaded."""
    if named := [plugin for case in contents.cases for plugin in case.environment.plugins or ()]:
        contents.cases = [case.with_environment(plugins=case.environment.plugins or ()) for case in contents.cases]
        contents.fallback_subject = named[0]
        return
    if not request.notes.errors:
        message = "no .claude-plugin/plugin.json or SKILL.md is above this suite, so it runs with nothing loaded."
        request.notes.warn(request.source, None, message)
    contents.fallback_subject = no_plugin(request.source, request.name)


def _read_cases(
    folders: Sequence[Path], root: Path, subject: Subject | None, hide: Sequence[Path], notes: Notes
) -> Contents:
    """The cases and rows in the folders. `root` is the plugin's folder, or the suite's where there is no plugin."""
    contents = Contents(run_defaults=_RUN_DEFAULTS)
    if len(folders) > MAX_CASES:
        notes.error(root, None, f"over the limit of {MAX_CASES:,} cases. Split the suite.")
        return contents
    plugins = {subject.path: subject} if subject else {}
    for folder in folders:
        reader = _CaseReader(folder, root, notes, Notes(fixtures=notes.fixtures))
        if (case := reader.read()) is None:
            continue
        if (name := contents.unused_case_name(case.name)) != case.name:
            notes.warn(folder, None, f"another case is named '{case.name}', so this one is '{name}' here.")
        for path in reader.plugin_paths:
            if path not in plugins and (plugin := read_plugin(path, notes, hide)):
                plugins[path] = plugin
        own = [plugins[path] for path in reader.plugin_paths if path in plugins]
        if subject and not own:
            own = [subject]
        mocks = read_mocks(folder, root, own, reader.blocked)
        declared = (server.name for plugin in own for server in plugin.servers.values())
        unmocked = [server for server in declared if all(mock.server != server for mock in mocks)]
        rows, graders = read_graders(folder, reader.definition, name, mocks, unmocked, reader.blocked, notes)
        contents.rows += rows
        is_only_the_subject = not own or [plugin.path for plugin in own] == [subject and subject.path]
        case = case.with_environment(mocks=mocks, plugins=None if is_only_the_subject else tuple(own))
        contents.cases.append(
            case.replace(
                name=name,
                needs_control=bool(own) and "history.jsonl" not in case.environment.outside_files,
                blockers=tuple(map(str, reader.blocked.errors)),
                notes=case.notes | {"graders": graders},
            )
        )
        notes.warnings += reader.blocked.warnings
    return contents


@dataclass
class _CaseReader:
    """Reads one case's case.yaml and prompt.md."""

    folder: Path
    root: Path
    notes: Notes
    blocked: Notes
    """The problems that `claude plugin eval` loads and then scores 0 for. Here they stop a run before it spends."""
    definition: Document | None = None
    """The case's case.yaml, once it is read."""
    plugin_paths: list[Path] = field(default_factory=list)

    def read(self) -> Case | None:
        errors = len(self.notes.errors)
        case_yaml, prompt_md = find(self.folder, "case.yaml"), find(self.folder, "prompt.md")
        values, context = self._read_case_yaml(case_yaml) if case_yaml else ({}, ContextKeys())
        if prompt_md and (parsed := read_markdown(prompt_md, self.notes)):
            document, body = parsed
            if document and (flat := document.validate(PromptKeys, document.data or {})):
                values |= flat.model_dump(exclude_unset=True)
            values |= {"prompt": body} if body else {}
        fields, file = PromptKeys.model_validate(values), prompt_md or case_yaml or self.folder
        if len(self.notes.errors) == errors and (not fields.prompt.strip() or _PLACEHOLDER.fullmatch(fields.prompt)):
            self.notes.error(file, None, "the case has no prompt. Write it in prompt.md, or as execution.prompt.")
        for path in (real_path(self.folder, name) for name in fields.plugins):
            if path.is_dir():
                self.plugin_paths.append(path)
            else:
                self.notes.error(file, None, f"'plugins' names {path.name}, which is not a folder. Mend the path.")
        if len(self.notes.errors) > errors:
            return None
        return self._case(fields, context, file, _source_name(prompt_md, case_yaml))

    def _read_case_yaml(self, path: Path) -> tuple[dict[str, Any], ContextKeys]:
        text = read_text(path, self.notes)
        document = self.definition = None if text is None else parse_yaml(path, text, self.notes, loader=Yaml12Loader)
        if document is None:
            return {}, ContextKeys()
        if not isinstance(data := document.data, dict):
            document.error((), "this must be a set of keys and values, starting with schema_version and name.")
            return {}, ContextKeys()
        for key, example in (("schema_version", '"1.1"'), ("name", self.folder.name)):
            if key not in data:
                document.error((), f"'{key}' is missing, as in suites older than the format. Add {key}: {example}")
        top = {key: value for key, value in data.items() if key not in (*SECTIONS, "graders")}
        about = self._section(document, AboutKeys, top, ())
        execution, context = (
            self._section(document, kind, data.get(key) or {}, (key,)) for key, kind in SECTIONS.items()
        )
        return about | execution, ContextKeys.model_validate(context)

    def _section(self, document: Document, kind: type[StrictRecord], data: object, place: Place) -> dict[str, Any]:
        """The values that one section of case.yaml sets. An unknown key gets a warning."""
        if isinstance(data, dict):
            for key in (key for key in data if key not in kind.model_fields):
                message = f"'{key}' has no effect here, nor in claude plugin eval."
                if home := _where_it_belongs(key):
                    message += f" It belongs {home}."
                document.warn((*place, key), message)
            data = {key: value for key, value in data.items() if key in kind.model_fields}
        section = document.validate(kind, data, place)
        return section.model_dump(exclude_unset=True) if section else {}

    def _case(self, fields: PromptKeys, context: ContextKeys, file: Path, source: str) -> Case:
        listed = list(dict.fromkeys(tool.partition("(")[0] for tool in fields.allowed_tools))
        self._report_unsupported(fields, listed, file)
        return Case(
            name=fields.name or self.folder.name,
            conversation=Conversation(prompts=(fields.prompt.strip(),), instructions=fields.append_system_prompt),
            environment=Environment(
                variables=fields.env,
                loads_rules=False,
                scaffold=self._scaffold(context.scaffold_script),
                outside_files=self._outside_files(context),
            ),
            tools=Tools(
                offered=tuple(dict.fromkeys((*ALWAYS_OFFERED, *(tool for tool in listed if tool in HARMLESS_TOOLS)))),
                takes_grants=True,
                optional=tuple(tool for tool in listed if tool in (*WRITE_TOOLS, *GRANTED_TOOLS)),
                banned=tuple(fields.disallowed_tools),
            ),
            limits=Limits(max_turns=fields.max_turns, timeout_s=fields.timeout_seconds),
            tags=tuple(fields.tags),
            runs=fields.runs,
            model=fields.model,
            notes={"dir": Path(os.path.relpath(self.folder, self.root)).as_posix(), "source": source},
        )

    def _report_unsupported(self, fields: PromptKeys, allowed_tools: list[str], file: Path) -> None:
        for key in (key for key in _WITHOUT_EFFECT if key in fields.model_fields_set):
            self.notes.warn(file, None, f"'{key}' is not supported, and has no effect.")
        for key in (key for key in fields.env if not re.fullmatch("EVAL_[A-Z0-9_]*", key)):
            self.blocked.error(file, None, f"the variable '{key}' must be in capitals and start with EVAL_. Rename it.")
        if any("\0" in text for text in (fields.model or "", *fields.env.values())):
            self.blocked.error(file, None, "'model' or a variable in 'env' holds a NUL character. Remove it.")
        known = (*READ_TOOLS, *HARMLESS_TOOLS, *WRITE_TOOLS, *GRANTED_TOOLS, "NotebookRead", "Task")
        if unknown := [tool for tool in allowed_tools if tool not in known and not tool.startswith("mcp__")]:
            self.notes.warn(file, None, f"'allowed_tools' lists {', '.join(unknown)}, which is never offered.")
        for rule in (rule for rule in fields.disallowed_tools if "(" in rule):
            self.blocked.error(
                file,
                None,
                f"'disallowed_tools' takes whole tools here, not {rule}. Take it out: a run with --allow-tools can narrow a grant.",
            )

    def _problem(self, key: str, message: str) -> Problem:
        assert self.definition
        return Problem(self.definition.path, self.definition.line(("context", key)), message)

    def _scaffold(self, name: str | None) -> Scaffold | None:
        if name is None:
            return None
        if "\n" in name.strip() or len(name) > 250:
            self.blocked.errors.append(
                self._problem(
                    "scaffold_script", "'scaffold_script' is a path, not shell text. Move the text into a file."
                )
            )
            return None
        path = real_path(self.folder, name)
        return Scaffold(
            digest=Blob.of(path.read_bytes().replace(b"\r\n", b"\n")).digest if path.is_file() else "", path=path
        )

    def _outside_files(self, context: ContextKeys) -> Tree:
        tree: Tree = {}
        named = [("add_dirs", name) for name in context.add_dirs]
        if context.history_file:
            named.append(("history_file", context.history_file))
        for key, name in named:
            path = real_path(self.folder, name)
            try:
                if not path.is_relative_to(self.folder if key == "add_dirs" else self.root):
                    raise BadPath("lies outside the case's folder. Move it inside.")
                if not (path.is_dir() if key == "add_dirs" else path.is_file()):
                    raise BadPath("does not exist. Add it, or mend the path.")
                if key == "history_file":
                    tree["history.jsonl"] = Blob.of(Blob.from_file(path).text())
                else:
                    answers = [self.folder / each for each in ("case.yaml", "prompt.md", "graders", "mocks")]
                    found = read_fixture(path, self.folder, self.notes, answers)
                    tree |= {f"dirs/{path.name}/{inner}": blob for inner, blob in found.items()}
            except BadPath as error:
                self.blocked.errors.append(self._problem(key, f"'{name}' in '{key}' {error}"))
        return tree


def _source_name(prompt_md: Path | None, case_yaml: Path | None) -> str:
    """The word with which aggregate-result.json says which of the two files a case has."""
    if prompt_md and case_yaml:
        return "mixed"
    return "prose" if prompt_md else "case_yaml"


def _where_it_belongs(key: str) -> str | None:
    """The part of case.yaml that takes the key, in words. None if no part does."""
    for name, section in SECTIONS.items():
        if key in section.model_fields:
            return f"under '{name}'"
    return "at the top" if key in AboutKeys.model_fields else None
