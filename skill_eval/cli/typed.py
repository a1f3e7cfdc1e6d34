"""The command line as the user typed it, for a message that tells them to run it again."""

import shlex
import sys
from collections.abc import Sequence


def typed_with_reuse(arguments: Sequence[str] | None = None) -> str:
    """The same command, going on from the trials and grades that it stored. By default, this process's own."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    end = words.index("--") if "--" in words else len(words)
    options = [word for word in words[:end] if word not in ("--reuse", "--no-reuse")]
    return shlex.join(["skill-eval", *options, "--reuse", *words[end:]])
