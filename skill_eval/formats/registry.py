"""The formats, by name, and which of them a folder or file is in."""

from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from skill_eval.formats.base import Format

# Where several formats recognise a folder, the first is run. "json" takes any JSON file that holds prompts.
FORMATS = {
    "native": "skill_eval.formats.native.format:Native",
    "plugin": "skill_eval.formats.plugin_eval.format:PluginEval",
    "tessl": "skill_eval.formats.tessl.format:Tessl",
    "json": "skill_eval.formats.evals_json.format:EvalsJson",
}


@cache
def format_named(name: str) -> Format:
    """The one instance of the format that is registered under the name."""
    instance: Format = resolve_name(FORMATS[name])(name)
    return instance


def all_formats() -> list[Format]:
    return [format_named(name) for name in FORMATS]


def format_of(source: Path) -> Format | None:
    """The format of the set in a folder or file. None if it holds no set."""
    formats = all_formats()
    for candidate in formats:
        if candidate.recognises(source):
            return candidate
    return next((candidate for candidate in formats if candidate.recognises_incomplete(source)), None)


def answer_files() -> list[str]:
    """The names of the files that hold a set's answers, in any format."""
    return [name for each in all_formats() for name in each.answer_files]
