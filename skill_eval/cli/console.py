"""Prints text as text: nothing that a user or a model wrote can act as markup or a terminal command."""

import json
import os
import re
import sys
from typing import TextIO

import typer

STATUS_COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "red", "INCOMPLETE": "magenta", "UNKNOWN": "magenta"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def paint(text: str, colour: str | None = None, bold: bool = False, stream: TextIO | None = None) -> str:
    plain = not (stream or sys.stdout).isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return printable(text) if plain or not (colour or bold) else typer.style(printable(text), fg=colour, bold=bold)


def say(text: str = "", colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    typer.echo(paint(text, colour, bold, sys.stderr if err else sys.stdout), err=err)


def say_status(status: str, text: str, width: int = 0, bold: bool = False, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    typer.echo(
        f"{paint(status.ljust(width), STATUS_COLOURS.get(status), True, stream)}  {paint(text, None, bold, stream)}",
        err=err,
    )


def print_json(documents: list[object], as_list: bool) -> None:
    typer.echo(json.dumps(documents if as_list else documents[0], indent=2))
