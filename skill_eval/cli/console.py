"""Prints text as text: nothing that a user or a model wrote can act as markup or a terminal command."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import TextIO

import typer

from skill_eval.core.text import json_text, one_line, quoted

STATUS_COLOURS = {
    "PASS": "green",
    "OK": "green",
    "WARN": "yellow",
    "FAIL": "red",
    "INCOMPLETE": "magenta",
    "UNKNOWN": "magenta",
}
_VERDICT_LINE = re.compile(rf"\s*(?:{'|'.join([*STATUS_COLOURS, 'NOTE', 'INFO'])})\b")


def paint(text: str, colour: str | None = None, bold: bool = False, stream: TextIO | None = None) -> str:
    plain = not (stream or sys.stdout).isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain or not (colour or bold) else typer.style(text, fg=colour, bold=bold)


def say(text: str = "", colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    """Prints one line, whatever the text holds. Newlines at its start give blank lines above it."""
    line = text.lstrip("\n")
    above = "\n" * (len(text) - len(line))
    typer.echo(above + paint(one_line(line), colour, bold, sys.stderr if err else sys.stdout), err=err)


def say_status(status: str, text: str, width: int = 0, bold: bool = False, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    word = paint(one_line(status).ljust(width), STATUS_COLOURS.get(status), True, stream)
    typer.echo(f"{word}  {paint(one_line(text), None, bold, stream)}", err=err)


def say_quoted(text: str, margin: str = "  | ") -> None:
    """Prints someone else's text with its line breaks."""
    typer.echo(quoted(text, margin))


def say_marked(text: str, pieces: Callable[[str], Iterable[tuple[str, bool]]]) -> None:
    """Like `say_quoted`, with the pieces that are marked True in red."""
    safe = "\n".join(map(one_line, text.splitlines()))
    marked = "".join(paint(piece, "red" if is_marked else None, is_marked) for piece, is_marked in pieces(safe))
    typer.echo("\n".join(f"  | {line}" for line in marked.split("\n")))


def say_coloured(lines: Iterable[tuple[str, str | None]]) -> None:
    """Like `say_quoted`, for lines that each have a colour or None."""
    typer.echo("\n".join(f"  | {paint(one_line(line), colour)}" for line, colour in lines))


def say_error(message: str, err: bool = True) -> None:
    """Prints a message of several lines. It may quote the user, so a line that reads as a verdict is set off."""
    for number, line in enumerate(message.split("\n")):
        say(quoted(line) if number and _VERDICT_LINE.match(line) else line, "red", err=err)


def say_again(output: str, err: bool = False) -> None:
    """Prints what another skill-eval process printed."""
    for line in output.rstrip().split("\n"):
        say(line, err=err)


def print_json(documents: list[object], as_list: bool) -> None:
    typer.echo(json_text(documents if as_list else documents[0]))
