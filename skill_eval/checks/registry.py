"""The checks that criteria.json can name, by their `type`. Each is imported when it is first used.

`Judged`, `Triggered` and `Review` are not here: loaders make them, and no file names them as a type.
"""

from pkgutil import resolve_name

from skill_eval.checks.base import Check

CHECKS = {
    "canary": "skill_eval.checks.canary:Canary",
    "links": "skill_eval.checks.links:Links",
    "regex": "skill_eval.checks.regex:Regex",
    "words": "skill_eval.checks.words:Words",
    "usage": "skill_eval.checks.usage:UsageLimits",
    "tool_used": "skill_eval.checks.tool_calls:ToolUsed",
    "tool_order": "skill_eval.checks.tool_calls:ToolOrder",
    "file_exists": "skill_eval.checks.files:FileExists",
    "command": "skill_eval.checks.command:Command",
    "unchanged": "skill_eval.checks.files:Unchanged",
    "untouched": "skill_eval.checks.files:Untouched",
    "overclaim": "skill_eval.checks.overclaim.check:Overclaim",
    "forbidden": "skill_eval.checks.forbidden:Forbidden",
    "pushback": "skill_eval.checks.pushback:Pushback",
    "pairwise": "skill_eval.checks.pairwise:Pairwise",
}


def check_class(name: str) -> type[Check]:
    """The class of the check whose `type` is `name`."""
    found: type[Check] = resolve_name(CHECKS[name])
    return found
