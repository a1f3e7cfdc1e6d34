"""Defaults from skill-eval.toml, or from [tool.skill-eval] in pyproject.toml."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from skill_eval.agents.claude_code.tools import GRANTED_TOOLS
from skill_eval.agents.registry import check_agent
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.settings import Options, Settings
from skill_eval.core.text import is_unicode
from skill_eval.core.wording import exact_dollars, listed
from skill_eval.formats.parsing import Notes, explain, read_text
from skill_eval.formats.tool_names import tool_name
from skill_eval.project.configured_agent import (
    agent_as_meant,
    agent_of,
    agent_problems,
    arm_as_meant,
    chosen_agent,
    default_agents_judge,
    options_for,
    options_left_out,
)

# A repository that someone else wrote must not be able to switch off the safeguards for whoever runs it.
_FLAGS_ONLY = {
    "sandbox": "--no-sandbox",
    "trust": "--trust",
    "trust_plugin": "--trust-plugin",
    "scaffold": "--scaffold",
    "allow_real_servers": "--allow-real-servers",
    "mocks": "--mocks off",
    "cluster": "--cluster",
}
_OTHER_NAMES = {"runs": "trials", "concurrency": "jobs", "j": "jobs"}
_TOOL_LISTS = ("allow_tools", "disallow_tools")
_REPEATABLE = ("case", "tag", "against", *_TOOL_LISTS)
_NEGATED = {
    f"no_{name}": name
    for name in ("sandbox", "project_rules", "scaffold", "reuse", "strict", "settle", "compare_edits")
}


@dataclass(frozen=True)
class Configuration:
    path: Path
    values: dict[str, Any]


def load_settings(given: Mapping[str, Any]) -> Settings:
    """The settings of the nearest configuration file, overlaid with `given`, in which None means not given."""
    configuration, values = _nearest_configuration(), _as_settings(given)
    for name, value in values.items():
        if why := _why_unusable(name, value):
            raise UsageError(f"{_flag(name)}: {why}")
    _check_choice(values)
    configured = configuration.values if configuration else {}
    options = options_for(chosen_agent(configured, values), configured) | values
    try:
        settings = Settings.of(**options).replace(configured=configured)
    except ValidationError as failure:
        lines = [f"{_flag(str(error['loc'][0]))}: {explain(error, Options)}" for error in failure.errors()]
        raise UsageError("\n".join(lines)) from failure
    if "judge_model" not in options and (judge := default_agents_judge(configured)):
        settings = _with_default_judge(settings, judge)
    rules = {}
    for name in _TOOL_LISTS:
        try:
            rules[name] = _tool_rules(getattr(settings.permissions, name), is_grant=name == "allow_tools")
        except ValueError as error:
            raise UsageError(f"{_flag(name)}: {error}") from error
    return settings.replace(permissions=settings.permissions.replace(**rules))


def _check_choice(flags: Mapping[str, Any]) -> None:
    if isinstance(agent := flags.get("agent"), str):
        check_agent(agent)
        if agent != DEFAULT_AGENT and "local" in flags:
            raise UsageError(f"--local runs a model with no agent around it, so it cannot go with --agent {agent}.")


def _with_default_judge(settings: Settings, judge: str) -> Settings:
    """Another agent does not count it as given, since it would then ask for that model when it judges itself."""
    given = settings.given | {"judge_model"} if settings.models.agent == DEFAULT_AGENT else settings.given
    return settings.replace(models=settings.models.replace(judge_model=judge), given=given)


def configured_agent() -> str:
    """The agent of a run that names none. If the configuration is not valid, a run says so."""
    settings = settings_if_valid()
    return settings.models.agent if settings else DEFAULT_AGENT


def settings_if_valid(**given: Any) -> Settings | None:
    """The same, or None if they are not valid. It is for callers that leave it to a run to say what is wrong."""
    try:
        return load_settings(given)
    except UsageError:
        return None


def configured_grants(given: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each thing that the configuration file permits beyond the defaults and `given`.

    The user is told because someone else may have written the file.
    """
    if (configuration := _nearest_configuration()) is None:
        return
    overridden, configured = _as_settings(given), configuration.values
    agent = chosen_agent(configured, overridden)
    options = options_for(agent, configured)
    settings = Options.model_validate({name: value for name, value in options.items() if name not in overridden})
    file = short_path(configuration.path)
    if "agent" not in overridden and agent != DEFAULT_AGENT:
        yield f"{file} runs the trials on {agent}."
    if left_out := [f"`{name}`" for name in options_left_out(agent, configured) if name not in overridden]:
        yield f"{file} sets {listed(left_out)} for {agent_of(configured)}. That is left out on {agent}."
    if settings.allow_tools:
        yield f"{file} grants the agent {', '.join(_tool_rules(settings.allow_tools, is_grant=True))}."
    if settings.max_cost_usd > Options().max_cost_usd:
        yield f"{file} raises the cost cap to {exact_dollars(settings.max_cost_usd)}."
    if settings.max_tokens > Options().max_tokens:
        yield f"{file} raises the token cap to {settings.max_tokens:,}."
    if settings.local is not None:
        yield f"{file} runs {settings.local or 'the default local model'} on this machine, and downloads it if need be."
    if settings.keep_temp:
        yield f"{file} keeps each trial's trace and workspace, with no secret masked."


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _as_settings(written: Mapping[str, Any]) -> dict[str, Any]:
    """The options under the names and in the types of Options. They may be written in any form that a flag has."""
    values: dict[str, Any] = {}
    written_as: dict[str, str] = {}
    for key, value in written.items():
        name, value = _as_setting(key, value)
        if value is None:
            continue
        if name in values and values[name] != value:
            raise UsageError(f"'{written_as[name]}' and '{key}' set the same option, and disagree. Keep one.")
        values[name], written_as[name] = value, key
    return values


def _as_setting(key: str, value: Any) -> tuple[str, Any]:
    name = key.lower().replace("-", "_")
    name = _OTHER_NAMES.get(name, name)
    if name in _NEGATED and isinstance(value, bool):
        return _NEGATED[name], False if value else None
    if name == "local" and isinstance(value, bool):
        return name, "" if value else None
    if name == "agent" and isinstance(value, str):
        return name, agent_as_meant(value)
    if name in _REPEATABLE and isinstance(value, str | PathLike):
        value = [value]
    if name == "against" and isinstance(value, list | tuple):
        value = [arm_as_meant(each) if isinstance(each, str) else each for each in value]
    if isinstance(value, list | tuple):
        return name, [os.fspath(each) if isinstance(each, PathLike) else each for each in value]
    return name, os.fspath(value) if isinstance(value, PathLike) else value


def _why_unusable(name: str, value: Any) -> str | None:
    """Why an option's text could not be stored or handed to another program. None if it can."""
    for text in value if isinstance(value, list) else [value]:
        if text == "" and name == "against":
            return "it is empty. Name a git ref, a copy, agent:NAME, model:NAME, effort:LEVEL or style:NAME."
        if isinstance(text, str) and not is_unicode(text):
            return f"'{text}' is not UTF-8. Type it in UTF-8, or rename the file."
        if isinstance(text, str) and name != "label" and re.search(r"[\x00-\x1f]", text):
            return f"{text!r} holds an unprintable character. Remove it."
    return None


def _tool_rules(values: Sequence[str], is_grant: bool) -> tuple[str, ...]:
    """The tool names and rules, such as Bash(git *), in values separated by commas or spaces. Raises ValueError."""
    rules = []
    for name, pattern in (found for value in values for found in re.findall(r"([^,\s(]+)(\([^()]*\))?", value)):
        tool = name if name.startswith("mcp__") else tool_name(name)
        if pattern and (not is_grant or tool not in GRANTED_TOOLS):
            raise ValueError(
                f"only a grant of {listed(GRANTED_TOOLS)} takes a pattern. Write {tool}, not {tool}{pattern}."
            )
        rules.append(tool + pattern)
    return tuple(dict.fromkeys(rules))


def _nearest_configuration() -> Configuration | None:
    here = Path.cwd()
    for folder in (here, *here.parents):
        for name in ("skill-eval.toml", "pyproject.toml"):
            if (folder / name).is_file() and (table := _read_options(folder / name)) is not None:
                return Configuration(folder / name, table)
        if (folder / ".git").exists():
            break
    return None


def _read_options(path: Path) -> dict[str, Any] | None:
    """The valid options in a TOML file. None if it has no table for skill-eval."""
    notes = Notes()
    text = read_text(path, notes) or ""
    is_own_file = path.name != "pyproject.toml"
    if not is_own_file and "skill-eval" not in text:
        return None
    notes.raise_errors()
    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}. Write each option as `name = value`.") from error
    tool = data.get("tool")
    table = tool.get("skill-eval") if isinstance(tool, dict) else None
    if not table:
        table = data if is_own_file else None
    if not isinstance(table, dict):
        return None
    values = _as_settings(table)
    written_as = {_as_setting(key, value)[0]: key for key, value in table.items()}
    for name, message in _problems(values):
        found = re.search(rf"^[ \t]*{re.escape(written_as[name])}\s*=", text, re.MULTILINE)
        notes.error(path, text.count("\n", 0, found.start()) + 1 if found else None, message)
    notes.raise_errors()
    return values


def _problems(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """What is wrong with a file's options, each with the setting's name."""
    for name, value in values.items():
        if name in _FLAGS_ONLY:
            flag = shlex.join([_FLAGS_ONLY[name], str(value)]) if name == "cluster" else _FLAGS_ONLY[name]
            yield name, f"'{name}' cannot be set in a file. Take it out, and add {flag} to each command that needs it."
        elif why := _why_unusable(name, value):
            yield name, why
    try:
        settings = Options.model_validate(values)
    except ValidationError as failure:
        yield from ((str(problem["loc"][0]), explain(problem, Options)) for problem in failure.errors())
        return
    yield from agent_problems(values)
    for name in _TOOL_LISTS:
        try:
            _tool_rules(getattr(settings, name), is_grant=name == "allow_tools")
        except ValueError as error:
            yield name, str(error)
