"""The commands that a shell script would run, so that a mention is not taken for an attempt."""

from skill_eval.content.shell.commands import commands_in
from skill_eval.content.shell.matching import first_tried

__all__ = ["commands_in", "first_tried"]
