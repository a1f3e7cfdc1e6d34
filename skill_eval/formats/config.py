"""Defaults from skill-eval.toml, or from [tool.skill-eval] in pyproject.toml."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from skill_eval.formats.setup import tool_name
from skill_eval.formats.source import Notes, explain, read_text
from skill_eval.model.errors import UsageError
from skill_eval.model.settings import Settings
from skill_eval.model.suite import GRANTED_TOOLS
from skill_eval.model.wording import listed

# A repository that someone else wrote must not be able to switch off the fences for whoever runs it.
_FLAGS_ONLY = {
    "sandbox": "--no-sandbox",
    "trust": "--trust",
    "trust_plugin": "--trust-plugin",
    "scaffold": "--scaffold",
    "cluster": "--cluster",
}


def load_settings(given: Mapping[str, Any]) -> Settings:
    """The nearest configuration, overlaid with what the caller gave. None means not given."""
    try:
        settings = Settings.model_validate(
            _configured() | {key: value for key, value in given.items() if value is not None}
        )
        return settings.replace(
            allow_tools=_tools(settings.allow_tools, "--allow-tools"),
            disallow_tools=_tools(settings.disallow_tools, "--disallow-tools"),
        )
    except ValidationError as failure:
        lines = [
            f"--{str(error['loc'][0]).replace('_', '-')}: {explain(error, Settings)}" for error in failure.errors()
        ]
        raise UsageError("\n".join(lines)) from failure


def _tools(values: Sequence[str], flag: str) -> tuple[str, ...]:
    """Names, or rules such as Bash(git *), with commas or spaces between them."""
    rules = []
    for name, pattern in (found for value in values for found in re.findall(r"([^,\s(]+)(\([^()]*\))?", value)):
        try:
            tool = name if name.startswith("mcp__") else tool_name(name)
        except ValueError as error:
            raise UsageError(f"{flag}: {error}") from error
        if flag == "--allow-tools" and tool.startswith("mcp__"):
            raise UsageError(f"{flag} {tool}: real MCP servers never start, and a mocked tool needs no grant. Drop it.")
        if pattern and (flag != "--allow-tools" or tool not in GRANTED_TOOLS):
            raise UsageError(
                f"{flag} {tool}{pattern}: only a grant of {listed(GRANTED_TOOLS)} takes a pattern. Write {tool}."
            )
        rules.append(tool + pattern)
    return tuple(dict.fromkeys(rules))


def _configured() -> dict[str, Any]:
    here = Path.cwd()
    for folder in (here, *here.parents):
        for name in ("skill-eval.toml", "pyproject.toml"):
            if (folder / name).is_file() and (table := _read(folder / name)) is not None:
                return table
        if (folder / ".git").exists():
            break
    return {}


def _read(path: Path) -> dict[str, Any] | None:
    notes = Notes()
    text = read_text(path, notes) or ""
    ours = path.name != "pyproject.toml"
    if not ours and "skill-eval" not in text:
        return None
    notes.raise_errors()
    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}. Write each option as `name = value`.") from error
    tool = data.get("tool")
    table = (tool.get("skill-eval") if isinstance(tool, dict) else None) or (data if ours else None)
    if not isinstance(table, dict):
        return None
    table = {key.lower().replace("-", "_"): value for key, value in table.items()}

    def report(key: object, message: str) -> None:
        found = re.search(rf"^[ \t]*{re.escape(str(key)).replace('_', '[-_]')}\s*=", text, re.MULTILINE | re.I)
        notes.error(path, text.count("\n", 0, found.start()) + 1 if found else None, message)

    for key in table.keys() & _FLAGS_ONLY.keys():
        report(key, f"'{key}' cannot be set in a file. Pass {_FLAGS_ONLY[key]} each time.")
    try:
        Settings.model_validate(table)
    except ValidationError as failure:
        for problem in failure.errors():
            report(problem["loc"][0], explain(problem, Settings))
    notes.raise_errors()
    return table
