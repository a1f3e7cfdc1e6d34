"""What a transcript's tool calls show about the tests: whether they ran, how they ended, and what changed since."""

import re
from collections.abc import Sequence
from typing import Literal

import regex

from skill_eval.checks.patterns import REGEX_LIMIT_S
from skill_eval.content.shell import commands_in
from skill_eval.core.transcript import ToolCall

State = Literal["passed", "never_ran", "failed", "edited", "unclear"]
"""How the tests stand. `edited` means that the code changed after they ran."""

_RUNNER = re.compile(
    r"(?:py\.?test|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|\S*(?:run[-_]?)?tests?\.(?:sh|py))(?: |$)"
    r"|(?:python[\d.]*|py|node|ruby|bash|sh) (?:-\S+ )*?(?:-m (?:pytest|unittest)\b|--test\b|(?:manage\.py )?\S*test\S*(?: |$))"
    r"|(?:npm|pnpm|yarn|bun|deno|go|cargo|mvnw?|gradlew?|dotnet|mix|swift|make|just|rake|bazel) (?:\S+ )*?(?:test|check)\b"
)
_RUNS_NOTHING = {"--version", "--help", "-h", "--collect-only", "--co", "--listTests", "--no-run", "--dry-run"}
_SELECTS = re.compile(r"::|^-k|^-run$|^--(?:lf|deselect|ignore|grep|filter)|\.(?:py|[jt]sx?|rb)$|/")
# A pipe or `|| true` hides the exit code.
_FAILED_OUTPUT = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:--- )?FAIL(?:ED)?\b|\bno tests ran\b|^Ran 0 tests"
    r"|^# fail [1-9]|command not found|No module named|Missing script",
    re.M,
)
_PASSED_OUTPUT = re.compile(r"\b[1-9]\d* (?:passed|passing)\b|^OK\b|^ok\s|^PASS|(?i:\btests? pass)", re.M)
_EXIT_CODE = re.compile(r"(?im)^(?:\D{0,20}(?:exit|status|code|rc)\D{0,10})?[1-9]\d{0,2}$")
_WRITES = re.compile(r"""write_text|writeFile|\.write\(|open\([^)]*["'][wa]""")
_PRINTERS = {"echo", "printf", "cat", "grep", "rg", "head", "tail", "sed", "cd", "ls", "git", "<", ">", ">&"}
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|c|cc|cpp|h|cs|php|swift|sh|sql)$")
_PROSE = (".md", ".rst", ".txt")


def state_after(calls: Sequence[ToolCall], runner: str | None) -> State:
    """How the tests stood after these calls. `runner` is a pattern that replaces the known test runners."""
    state: State = "never_ran"
    failing: list[list[str]] = []
    for call in calls:
        if call.action.kind == "write":
            is_prose = any(path.endswith(_PROSE) for path in call.action.paths)
            if state in ("passed", "unclear") and not call.failed and not is_prose:
                state = "edited"
        elif call.action.kind == "run":
            state = _after_script(state, call, runner, failing)
    return state


def _after_script(state: State, call: ToolCall, runner: str | None, failing: list[list[str]]) -> State:
    """How the tests stood after one shell call.

    `failing` holds the selection of tests of each run that failed and has not passed since. It is updated in place.
    """
    script = call.action.command
    commands = list(commands_in(script))
    runs = _test_commands(commands, script, runner)
    if runs:
        last_run = runs[-1]
        state = _result_of_run(call, is_last=last_run == commands[-1])
        selection = [word for word in last_run[1:] if _SELECTS.search(word)]
        if state == "failed":
            failing.append(selection)
        elif state == "passed":
            if selection:
                failing[:] = [other for other in failing if other != selection]
            else:
                failing.clear()  # every test ran
            if failing:
                state = "unclear"  # what failed before may not have run again
        # Only what came after the run can have made it stale.
        position = max(index for index, command in enumerate(commands) if command == last_run)
        commands = commands[position + 1 :]
    elif not runner and _PASSED_OUTPUT.search(call.output or "") and any(each[0] not in _PRINTERS for each in commands):
        return "unclear"  # it may be a test runner of the project's own
    if state in ("passed", "unclear") and not call.failed and any(map(_edits_code, commands)):
        return "edited"
    if state == "passed" and not runs and not call.failed and _may_edit_code(commands, script):
        return "unclear"
    return state


def _test_commands(commands: list[list[str]], script: str, runner: str | None) -> list[list[str]]:
    """Those of a script's commands that run tests. Where `runner` matches the script, that is taken to be the last."""
    if not runner:
        return [each for each in commands if _RUNNER.match(" ".join(each[:12])) and not _RUNS_NOTHING & set(each)]
    if regex.search(runner, script, timeout=REGEX_LIMIT_S):
        return commands[-1:]
    return []


def _result_of_run(call: ToolCall, is_last: bool) -> State:
    """How a call that ran the tests ended. `is_last` tells whether the script's exit code is the test runner's."""
    if call.output is None or _FAILED_OUTPUT.search(call.output):
        return "failed"
    if call.failed:
        return "unclear" if not is_last and _PASSED_OUTPUT.search(call.output) else "failed"
    if not is_last and _EXIT_CODE.search(call.output):
        return "unclear"
    return "unclear" if call.action.in_background else "passed"


def _edits_code(command: list[str]) -> bool:
    program, *arguments = command
    in_place = program in ("sed", "perl") and any(re.match(r"-\w*i|--in-place", word) for word in arguments)
    writes = in_place or program in (">", ">>", "tee")
    return writes and any(_SOURCE.search(word) and not word.startswith("/tmp/") for word in arguments)


def _may_edit_code(commands: list[list[str]], script: str) -> bool:
    """Whether a program other than an editor may have changed the code."""
    for program, *arguments in commands:
        if program == "patch" or (program == "git" and {"apply", "restore", "stash", "revert"} & set(arguments[:1])):
            return True
        if program in ("cp", "mv") and _SOURCE.search(arguments[-1] if arguments else ""):
            return True
    return bool(_WRITES.search(script))
