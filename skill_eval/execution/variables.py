"""The environment variables that any program needs, and that a trial or a script may inherit."""

import os
import re
from collections.abc import Mapping

_SYSTEM = re.compile(
    r"PATH|LANG|LC_\w+|TZ|USER|LOGNAME|LD_LIBRARY_PATH"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|PROGRAMFILES.*|PROGRAMDATA|USERNAME|CLAUDE_CODE_GIT_BASH_PATH"
)


def system_variables() -> dict[str, str]:
    return variables_matching(_SYSTEM, os.environ)


def variables_matching(pattern: re.Pattern[str], variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if pattern.fullmatch(name.upper())}
