"""How the action talks to GitHub's runner."""

import os
from pathlib import Path


class ActionError(Exception):
    """A bad input or a bad setup. The message names the cause and the fix."""


def take_input(name: str) -> str:
    """An input's value. It is taken out of the environment, so that no program that the action starts inherits it."""
    return os.environ.pop(f"INPUT_{name}", "").strip()


def set_output(name: str, value: object) -> None:
    _append("GITHUB_OUTPUT", f"{name}={value}\n")


def tell(level: str, message: str) -> None:
    """Puts a message into the log, among the annotations, and into the job's summary."""
    escaped = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=skill-eval::{escaped}", flush=True)
    add_to_summary(f"**skill-eval:** {' '.join(message.split())}\n")


def add_to_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"\n{markdown}")


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)
