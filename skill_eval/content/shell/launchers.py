"""Programs that run another command, and where in their arguments that command is."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple


class _Launcher(NamedTuple):
    """How the arguments of a program that runs another command are laid out."""

    value_options: str = ""
    """Its options that take the next word as their value."""
    operands: int = 0
    """How many words, such as a duration or a host, come between its options and the command."""
    joins: bool = False
    """Whether it hands the rest to a shell, as one script."""


_CONTAINER = _Launcher("-e -u -w -v -p -f --env --user --workdir --volume --name --network --entrypoint", operands=1)
_PACKAGE_RUNNER = _Launcher("-p -n --package --with --python --group --extra --project --directory --name --from")
_LAUNCHERS = {
    "sudo": _Launcher("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir"),
    "doas": _Launcher("-u -C"),
    "env": _Launcher("-u -C -P --unset --chdir"),
    "exec": _Launcher("-a"),
    "time": _Launcher("-f -o --format --output"),
    "nice": _Launcher("-n --adjustment"),
    "ionice": _Launcher("-c -n --class --classdata"),
    "stdbuf": _Launcher("-i -o -e"),
    "strace": _Launcher("-e -o -s"),
    "timeout": _Launcher("-k -s --kill-after --signal", operands=1),
    "flock": _Launcher("-w -E --timeout", operands=1),
    "chroot": _Launcher(operands=1),
    "taskset": _Launcher(operands=1),
    "xargs": _Launcher("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"),
    "eval": _Launcher(joins=True),
    "trap": _Launcher(joins=True),
    "watch": _Launcher("-n --interval", joins=True),
    "parallel": _Launcher("-j -P -n -N -I -a --jobs", joins=True),
    "ssh": _Launcher("-b -c -D -E -F -i -J -L -l -o -p -R -S -W", operands=1, joins=True),
    "git submodule foreach": _Launcher(joins=True),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "caffeinate", "coproc"), _Launcher()),
    **dict.fromkeys(
        (
            "docker exec",
            "docker run",
            "docker compose exec",
            "docker compose run",
            "docker-compose exec",
            "docker-compose run",
            "podman exec",
            "podman run",
        ),
        _CONTAINER,
    ),
    "kubectl exec": _Launcher("-n -c --namespace --container", operands=1),
    **dict.fromkeys(
        ("npx", "bunx", "uvx", "bundle exec", "pnpm exec", "yarn exec", "npm exec", "uv run", "poetry run", "pdm run"),
        _PACKAGE_RUNNER,
    ),
    **dict.fromkeys(("pipenv run", "hatch run", "conda run", "pixi run"), _PACKAGE_RUNNER),
}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}
_SHELL_OPTIONS = _Launcher("-o -O +o +O --rcfile --init-file")
_FIND_ACTIONS = {"find": ("-exec", "-execdir", "-ok", "-okdir"), "fd": ("-x", "-X", "--exec", "--exec-batch")}
_SCRIPT_OPTIONS = {"su": ("-c", "--command"), "flock": ("-c", "--command"), "script": ("-c",), "npx": ("-c",)}


def program_of(word: str) -> str:
    """The program's name without its folder. Some systems ignore letter case, so it is in lower case."""
    return word.rpartition("/")[2].lower().removesuffix(".exe")


def launched(command: list[str]) -> Iterator[list[str] | str]:
    """What a command runs in turn: another command's words, or a script."""
    program, *arguments = command
    if program in _SHELLS:
        operands = _past_options(arguments, _SHELL_OPTIONS)
        if any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in arguments[: len(arguments) - len(operands)]):
            yield from operands[:1]
        return
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return
    if re.fullmatch(r"python[\d.]*", program) and arguments[:1] == ["-m"]:
        yield arguments[1:]
    for index, word in enumerate(arguments):
        if word in _FIND_ACTIONS.get(program, ()):
            rest = arguments[index + 1 :]
            yield list(takewhile(lambda each: each not in (";", "+"), rest))
        elif word in _SCRIPT_OPTIONS.get(program, ()) or (program, word) == ("env", "-S"):
            yield from arguments[index + 1 : index + 2]
    for length in (1, 2, 3):
        if launcher := _LAUNCHERS.get(" ".join(command[:length])):
            operands = _past_options(command[length:], launcher)
            rest = _past_options(operands[launcher.operands :], launcher)
            yield " ".join(rest) if launcher.joins else rest
            return


def reads_script(command: list[str]) -> bool:
    """Whether a command is a shell that runs what comes on its standard input."""
    program, *arguments = command
    if program == "ssh":
        return len(_past_options(arguments, _LAUNCHERS["ssh"])) == 1
    return program in _SHELLS and ("-s" in arguments or not _past_options(arguments, _SHELL_OPTIONS))


def _past_options(words: list[str], launcher: _Launcher) -> list[str]:
    """The words that follow the leading options, their values and any NAME=value."""
    value_options, index = launcher.value_options.split(), 0
    while index < len(words) and re.match(r"[-+]|\w+=", word := words[index]):
        if word == "--":
            return words[index + 1 :]
        index += 2 if _takes_next_word(word, value_options) else 1
    return words[index:]


def _takes_next_word(option: str, value_options: list[str]) -> bool:
    if option in value_options:
        return True
    if not re.fullmatch(r"-[A-Za-z]+", option):
        return False
    # In a cluster such as -Eu, a value goes with the last letter, unless an earlier one has it attached.
    *earlier, last = (f"-{letter}" for letter in option[1:])
    return last in value_options and not any(each in value_options for each in earlier)
