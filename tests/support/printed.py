"""Finds the skill-eval commands in an output, says what is wrong with them, and runs them as a user would paste them."""

import json
import re
import shlex
import subprocess
from functools import cache

import typer.main
from markdown_it import MarkdownIt

from skill_eval.cli.arguments import normalised

PLACEHOLDERS = {"SKILL", "TARGET", "AGENT", "CASE", "REF", "N", "DIR", "FILE", "NAME", "LEVEL", "MODEL", "ID"}
_NOT_ADVICE = re.compile(r"\s*\| |Usage: |Try 'skill-eval")
"""Lines that quote someone else, and the parser's own."""


@cache
def subcommands():
    from skill_eval.cli.main import app

    return typer.main.get_command(app).commands


def commands_in(text):
    """Each command in terminal output or JSON. One ends at its closing backtick, or else with its line."""
    if "skill-eval " not in text:
        return []
    try:
        lines = [line for string in _strings(json.loads(text)) for line in string.splitlines()]
    except ValueError:
        lines = text.splitlines()
    start = rf"skill-eval (?:{'|'.join(subcommands())})\b"
    found = [
        match[1] or match[2]
        for line in lines
        if not _NOT_ADVICE.match(line)
        for match in re.finditer(rf"`({start}[^`]*)`|({start}.*)", line)
    ]
    return list(dict.fromkeys(found))


def commands_in_markdown(text):
    """Each command as a reader would copy it from the rendered page."""
    blocks = []
    for token in MarkdownIt().enable("table").parse(text):
        pieces = [f"`{each.content}`" if each.type == "code_inline" else each.content for each in token.children or ()]
        blocks.append("".join(pieces) if token.children else token.content)
    return commands_in("\n".join(blocks))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def words_of(command):
    """The arguments of the skill-eval in a command line."""
    words = shlex.split(command)[1:]
    return words[: words.index("&&")] if "&&" in words else words


def parsed(command):
    """The values that the real parser reads from a command, by parameter. It raises what the parser raises."""
    name, *arguments = normalised(words_of(command))
    return subcommands()[name].make_context(name, arguments).params


def fault_in(command):
    """Why a command would not run as it is printed. None if nothing speaks against it."""
    try:
        words = words_of(command)
        if "--help" not in words:
            parsed(command)
    except Exception as error:
        return f"{error or type(error).__name__}"
    if placeholders := PLACEHOLDERS.intersection(words):
        return f"{min(placeholders)} is a placeholder"
    if any(re.search(r"\w[.,;]$", word) and f"'{word}'" not in command for word in words):
        return "a sentence runs on from it. Put it last, or between backticks"
    return None


def assert_commands_are_whole(*outputs):
    for command in (command for output in outputs for command in commands_in(output)):
        assert not (fault := fault_in(command)), f"This was printed, and does not run: {command}\n{fault}"


def pasted(project, command, cwd=None):
    """Runs a command line in a shell. Returns the exit code and all that it printed."""
    options = {"cwd": cwd or project.root, "env": project.env, "encoding": "utf-8", "timeout": 240}
    done = subprocess.run(["sh", "-c", command], input="", capture_output=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr
