"""The command that makes saved results again. Anyone may have written them, so only known flags are read."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from skill_eval.core.command import COMMA_SEPARATED, OPTIONS_OF, REPEATED, WITH_NO_FORM, Command, flag_of
from skill_eval.core.results import Results, Scope
from skill_eval.core.review_results import ReplayScores
from skill_eval.core.run_command import MAY_BE_PATHS, names_a_file, relative_to, top_of_here, with_paths
from skill_eval.core.settings import Options
from skill_eval.core.suite import CONTROL

_SWITCHES = (*WITH_NO_FORM, "trust", "trust_plugin", "allow_real_servers", "noise", "git_history")
_NEVER_SAVED = ("max_cost_usd", "max_tokens", "reuse", "update_baseline", "check_only", "strict")


def saved_command(results: Results) -> Command:
    """It is for a person to read and run: it may grant permissions, so nothing may run it unasked."""
    technical, scope = results.technical, results.technical.scope
    name, target = "run", scope.target or scope.subject
    if technical.review is not None:
        name, target = "review", scope.subject
    elif technical.replay is not None:
        name = "replay"
    flags = scope.flags or []
    own_target = flags[0] if flags and not flags[0].startswith("-") else ""
    options = None if scope.flags is None else read_flags(name, flags[bool(own_target) :])
    if options is None or not _is_saveable(own_target):
        return Command(name, (target,), _known_from(scope) | _refs_of(technical.replay))
    return with_paths(Command(name, (_from_here(own_target) if own_target else target,), options), _from_here)


def read_flags(command: str, words: Sequence[str]) -> dict[str, Any] | None:
    """The options in saved flags. None if they hold anything that a run would not have saved."""
    options: dict[str, Any] = {}
    try:
        for name, value in _pairs(command, words):
            if isinstance(value, str) and not _is_saveable(value, is_path=name in MAY_BE_PATHS):
                return None
            if name in COMMA_SEPARATED:
                options[name] = tuple(re.findall(r"[^,(]+(?:\([^()]*\))?", str(value)))
            else:
                options[name] = (*options.get(name, ()), value) if name in REPEATED else value
        settings = {name: value for name, value in options.items() if name in Options.model_fields}
        valid = Options.model_validate(settings, strict=False)
    except (KeyError, ValueError, ValidationError):
        return None
    return options | {name: getattr(valid, name) for name in settings}


def _is_saveable(value: str, is_path: bool = True) -> bool:
    """Whether a run could have saved this value. It saves no control character, and no path out of the repository."""
    path = PurePosixPath(posixpath.normpath(re.sub(r"(?i)^style[:=]", "", value).replace("\\", "/")))
    leaves = path.is_absolute() or path.parts[:1] == ("..",) or re.match(r"~|[A-Za-z]:/", str(path))
    return not (is_path and leaves) and not re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", value)


def _pairs(command: str, words: Sequence[str]) -> Iterator[tuple[str, str | bool]]:
    """Each option with its value. Raises KeyError for an unknown flag, and ValueError for a missing value."""
    names = {flag_of(name): name for name in OPTIONS_OF[command] if name not in _NEVER_SAVED}
    negated = {flag_of(f"no_{name}"): name for name in names.values() if name in WITH_NO_FORM}
    rest = iter(words)
    for word in rest:
        flag, has_value, value = word.partition("=")
        if word in negated:
            yield negated[word], False
        elif names.get(word) in _SWITCHES:
            yield names[word], True
        elif names[flag] == "local":
            yield "local", value
        elif names[flag] not in _SWITCHES and (value := value if has_value else next(rest, "")):
            yield names[flag], value
        else:
            raise ValueError(word)


def _known_from(scope: Scope) -> dict[str, Any]:
    """The options that can be told from results that have no flags. They say nothing of permissions."""
    refs = [arm.name for arm in scope.arms if arm.description.startswith(f"as at {arm.name} (")]
    settings = [arm.name for arm in scope.arms if re.match(r"(model|effort|style):", arm.name)]
    settings += [f"agent:{name}" for name in scope.other_agents]
    options = {
        "agent": scope.agent_name,
        "model": None if scope.local else scope.asked_model,
        "effort": scope.effort,
        "local": "" if scope.local else None,
        "load": scope.load if scope.kind == "skill" and scope.load == "natural" else None,
        "against": tuple(name for name in (*refs, *settings) if name not in (scope.focus, CONTROL)),
    }
    known = {name: value for name, value in options.items() if value != Options.model_fields[name].default}
    return read_flags("run", Command("run", options=known).flags) or {}


def _refs_of(replay: ReplayScores | None) -> dict[str, Any]:
    refs = tuple(ref for ref in replay.refs if ref != "working tree" and _is_saveable(ref, False)) if replay else ()
    return {"ref": refs} if refs else {}


def _from_here(value: str) -> str:
    """A path from the top of the repository, as it is typed in the current folder. Any other value stays as it is."""
    here, top = Path.cwd().resolve(), top_of_here()
    path = top / value
    if here == top or not names_a_file(path):
        return value
    relative = relative_to(path, here)
    return relative if relative.startswith(".") else f"./{relative}"
