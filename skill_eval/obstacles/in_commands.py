"""The programs, modules, files and hosts that one trial's commands did not find."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from skill_eval.content.inputs import chunks_of
from skill_eval.content.shell import commands_in
from skill_eval.core.case import Case
from skill_eval.core.toolbox import package_key
from skill_eval.core.transcript import WORKSPACE, ToolCall, Transcript
from skill_eval.core.trial import Trial
from skill_eval.obstacles import known
from skill_eval.obstacles.left_behind import LeftBehind
from skill_eval.obstacles.remedies import Missing
from skill_eval.obstacles.scripts import Need, Script, programs_in
from skill_eval.obstacles.signs import Sign, signs_in
from skill_eval.obstacles.skill_files import SkillFiles, installs_in, mentions, names_in
from skill_eval.obstacles.supplies import Supplies, is_supplied

_READERS = {
    *("cat", "head", "tail", "less", "more", "grep", "egrep", "rg", "sed", "awk", "cut", "sort", "uniq", "tr", "nl"),
    *("wc", "ls", "find", "diff", "zcat", "strings", "jq", "echo", "printf", "cd", "true", "xargs", ">", ">&", "<"),
}
_LOOPBACK = ("localhost", "127.0.0.1")
_GIT_READERS = {"log", "show", "diff", "grep", "blame"}
_DISCARDS_ERRORS = re.compile(r"(2|&)> */dev/null|> */dev/null +2>&1|2>&-")
_LOOKS_FOR_PROGRAM = re.compile(r"\b(which|command -v|type) ")
_COMPLAINT = re.compile(r"install|not found|required|requires|missing|not available", re.IGNORECASE)
_IN_BACKGROUND = re.compile(r"(?<![&>|])&(?![&>])\s*($|\w)", re.MULTILINE)
_CANNOT_INSTALL = re.compile(r"externally-managed-environment|Read-only file system|EROFS")
_ABOUT_IMPORTS = re.compile(
    r"ModuleNotFound|ImportError|No module named|Cannot find module|import error", re.IGNORECASE
)


@dataclass
class CommandSearch:
    case: Case
    skill: SkillFiles
    transcript: Transcript
    supplies: Supplies
    left_behind: LeftBehind
    make_trial: Callable[[], Trial]

    def missing_file(self, path: str) -> Missing | None:
        return self.left_behind.file(path, self.case, self.skill, self._files_in_trial)

    @cached_property
    def _files_in_trial(self) -> list[str]:
        trial = self.make_trial()
        return [
            *trial.files,
            *trial.context,
            *trial.outside_files,
            *self.transcript.changes,
            *self.transcript.oversized,
        ]

    def missing_in(self, call: ToolCall) -> Iterator[Missing | None]:
        for sign in self.signs_of(call):
            yield self._explained(sign, call)
        if not self.supplies.plan.settings.execution.cluster:
            for need in self.silent_needs(call):
                if not self.supplies.trial_has(need, self.case):
                    yield self.supplies.missing(need, self.case, self.skill)
        if _CANNOT_INSTALL.search(call.output or ""):
            for need in self._packages_to_install(call):
                problem = f"A trial cannot install {need.name}."
                yield Missing("module", package_key(need.name), problem, {need.kind: (need.name,)})

    def blocked_host(self, host: str, call: ToolCall, quote: str) -> Missing | None:
        if self._may_be_quoted(Sign("host", host, quote), call):
            return None
        problem = f"The sandbox blocked the host {host}."
        if not re.fullmatch(r"[A-Za-z0-9.-]+", host):
            return Missing("host", host, problem, flag="--no-sandbox")
        if not any(installs_in(call.action.command)):
            return Missing("host", host, problem, {"network": (host,)})
        # It went for a package index. The packages are better installed once, before the trials.
        needs = self._packages_to_install(call)
        keys = {need.kind: tuple(each.name for each in needs if each.kind == need.kind) for need in needs}
        return Missing("host", host, problem, dict(keys.items())) if needs else None

    def signs_of(self, call: ToolCall) -> list[Sign]:
        """The errors that the call ran into, without those that it only read somewhere."""
        signs = signs_in(call.action.command, call.output or "")
        return [sign for sign in signs if self._is_first_hand(sign, call) or not self._may_be_quoted(sign, call)]

    def silent_needs(self, call: ToolCall) -> Iterator[Need]:
        """What the call needed where the usual error would not show: it was thrown away, or a script has its own."""
        command, output = call.action.command, call.output or ""
        is_silenced = bool(_DISCARDS_ERRORS.search(command))
        if is_silenced or _LOOKS_FOR_PROGRAM.search(command):
            for name in programs_in(command):
                is_real = name in known.PROGRAMS or self.skill.names(name)
                if is_real and not mentions(output, name) and self.supplies.machine.author_has_program(name):
                    yield Need("program", name)
        complaints = "\n".join(line for line in output.splitlines() if _COMPLAINT.search(line)).lower()
        for script in self.scripts_run_by(call) if is_silenced or complaints else ():
            if script.inline_dependencies is not None and self.supplies.plan.settings.permissions.trust:
                continue
            if is_silenced:
                yield from (need for need in self.skill.needs_of(script) if need.kind != "program")
            for need in self.skill.needs_of(script, optional_too=True):
                names = (need.name, known.PYTHON_PACKAGES.get(need.name, need.name))
                is_real = need.kind != "program" or need.name in known.PROGRAMS or self.supplies.author_has(need)
                if is_real and any(mentions(complaints, name.lower()) for name in names):
                    yield need

    def scripts_run_by(self, call: ToolCall) -> list[Script]:
        command = call.action.command
        named = [
            script
            for script in self.skill.scripts
            if mentions(command, script.name)
            or re.search(rf"(-m|from|import) \S*\b{re.escape(script.stem)}\b", command)
        ]
        return named if named and not _only_reads(command) else []

    def _explained(self, sign: Sign, call: ToolCall) -> Missing | None:
        is_sandboxed = self.supplies.plan.settings.permissions.sandbox
        match sign.kind:
            case "file":
                return self.missing_file(sign.name)
            case "host":
                return self._host_without_proxy(sign.name) if is_sandboxed else None
            case "port":
                return self._local_server(int(sign.name), call) if is_sandboxed else None
            case "variable":
                return self.supplies.variable(sign.name, self.case)
            case "program":
                is_the_task = any(sign.quote in prompt for prompt in self.case.conversation.prompts)
                if is_the_task or self._ran_later(f"{sign.name}3", call):
                    return None
                return self.supplies.missing(Need("program", sign.name), self.case, self.skill)
            case _:
                return self._module(Need(sign.kind, sign.name), call)

    def _module(self, need: Need, call: ToolCall) -> Missing | None:
        if not any(need in self.skill.needs_of(script) for script in self.scripts_run_by(call)):
            files = (*self.case.environment.files, *self.transcript.changes)
            is_own = need.name in names_in(files)
            if is_own and need.name not in (*known.PYTHON_PACKAGES, *known.NODE_PACKAGES):
                return None
            if self._is_imported_by_fixture(need, call.output or "") and self._is_the_task(need):
                return None
        if self.supplies.was_own_module(need, self.skill):
            return None
        found = self.supplies.missing(need, self.case, self.skill)
        return found or (self.left_behind.module(need.name, self.skill) if need.kind == "python" else None)

    def _is_imported_by_fixture(self, need: Need, output: str) -> bool:
        files = self.case.environment.files
        named = (blob for path, blob in files.items() if mentions(output, path) or f"{WORKSPACE}/{path}" in output)
        return any(mentions(blob.text(limit=100_000), need.name) for blob in named if blob.kind == "file")

    def _is_the_task(self, need: Need) -> bool:
        """Whether a module that a planted file imports is meant to be missing, or would be for the author too."""
        prompts = "\n".join(self.case.conversation.prompts)
        return bool(_ABOUT_IMPORTS.search(prompts)) or not self.supplies.author_has(need)

    def _host_without_proxy(self, host: str) -> Missing:
        problem = f"The sandbox blocked the host {host}."
        step = "Commands reach a host only through the proxy in HTTPS_PROXY, which Node's fetch obeys from version 24."
        if any(fnmatchcase(host.lower(), allowed) for allowed in self.case.environment.hosts):
            return Missing("host", host, problem, flag="--no-sandbox", step=step)
        return Missing("host", host, problem, {"network": (host,)}, step=step)

    def _local_server(self, port: int, call: ToolCall) -> Missing | None:
        """If nothing has the port on this machine either, the agent's own server had ended or failed to start."""
        calls = self.transcript.calls
        earlier = (each.action.command for each in calls[: calls.index(call)] if not each.failed)
        if any(map(_IN_BACKGROUND.search, earlier)) and not _IN_BACKGROUND.search(call.action.command):
            problem = "In the sandbox, a server ends with the command that started it."
            return Missing("host", _LOOPBACK[0], problem, flag="--no-sandbox", aliases=_LOOPBACK)
        if not self.supplies.machine.is_listening(port):
            return None
        problem = f"The sandbox blocked the server on this machine's port {port}."
        if set(_LOOPBACK) <= set(self.case.environment.hosts):
            return Missing("host", _LOOPBACK[0], problem, flag="--no-sandbox", aliases=_LOOPBACK)
        return Missing("host", _LOOPBACK[0], problem, {"network": _LOOPBACK}, aliases=_LOOPBACK)

    def _packages_to_install(self, call: ToolCall) -> list[Need]:
        toolbox = self.case.environment.toolbox
        return [
            need
            for need in installs_in(call.action.command)
            if not is_supplied(toolbox.python if need.kind == "python" else toolbox.node, {package_key(need.name)})
        ]

    def _ran_later(self, program: str, call: ToolCall) -> bool:
        """Whether the agent went on with this program, as it does with python3 where there is no python."""
        calls = self.transcript.calls
        later = [each for each in calls[calls.index(call) :] if mentions(each.action.command, program)]
        return any(f"{program}: command not found" not in (each.output or "") for each in later)

    def _is_first_hand(self, sign: Sign, call: ToolCall) -> bool:
        """Whether the command, or a script of the skill that it ran, asked for the very thing that is absent."""
        command = call.action.command
        if sign.kind == "program" and sign.name in programs_in(command):
            return True
        if sign.kind == "file" and any(sign.name in words[1:] for words in commands_in(command)):
            return True
        needs = (
            need for script in self.scripts_run_by(call) for need in self.skill.needs_of(script, optional_too=True)
        )
        return any((need.kind, need.name) == (sign.kind, sign.name) for need in needs)

    def _may_be_quoted(self, sign: Sign, call: ToolCall) -> bool:
        command, environment = call.action.command, self.case.environment
        if sign.quote in command or (_only_reads(command) and not self._reads_own_log(call)):
            return True
        if environment.setup_command and sign.quote in environment.setup_command.script:
            return True
        trees = (environment.files, environment.outside_files, *environment.toolbox.path)
        files = ((path, blob) for tree in trees for path, blob in tree.items() if blob.kind == "file")
        return any(sign.quote in chunk for path, blob in files for chunk in chunks_of(path, blob))

    def _reads_own_log(self, call: ToolCall) -> bool:
        """Whether the call shows a file into which an earlier command's errors were sent."""
        calls = self.transcript.calls
        earlier = (each.action.command for each in calls[: calls.index(call)])
        logs = (
            log for command in earlier if not _only_reads(command) for log in re.findall(r"> *([\w./-]{3,})", command)
        )
        return any(log != "/dev/null" and mentions(call.action.command, log) for log in logs)


def _only_reads(command: str) -> bool:
    return all(
        words[0] in _READERS or (words[0] == "git" and not _GIT_READERS.isdisjoint(words))
        for words in commands_in(command)
    )
