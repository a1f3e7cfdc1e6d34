"""The message for a real MCP server that did not start, or died."""

import os
import re

from skill_eval.execution.server_variables import ServerSecrets
from skill_eval.execution.servers import ServerFolder

START_LIMIT_S = 120
"""A launcher such as npx may have to download the server first."""
SHOWN_CHARACTERS = 400
_MISSING_MODULE = re.compile(r"ModuleNotFoundError|No module named|ImportError|MODULE_NOT_FOUND")
_ERROR_LINE = re.compile(r"\w*(Error|Exception)\b.*:|error|fatal|panic", re.IGNORECASE)
_PACKAGES_FIX = "List its packages under `python:` or `node:` in the setup block, and keep its own modules in a folder with its script."


def why_server_failed(folder: ServerFolder, secrets: ServerSecrets, what: str, why: str) -> str:
    sentences = [f"The MCP server '{folder.server.name}' {what}.", why]
    errors = secrets.hidden_in(folder.errors.replace(f"{folder.path}{os.sep}", ""))
    if line := _telling_line(errors):
        sentences.append(sentence(f"It wrote: {line[:SHOWN_CHARACTERS]}"))
    sentences.append(_PACKAGES_FIX if _MISSING_MODULE.search(errors) else "Mend it, or mock its tools.")
    return str(secrets.hidden_in(" ".join(filter(None, sentences))))


def _telling_line(errors: str) -> str:
    """The last line that states an error, or else the last line. Stack traces put the cause at either end."""
    lines = [line.strip() for line in errors.splitlines() if line.strip()]
    telling = [line for line in lines if _ERROR_LINE.match(line)] or lines
    return telling[-1] if telling else ""


def sentence(text: str) -> str:
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."
