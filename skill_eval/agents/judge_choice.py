"""Which agent judges a run that is not on Claude."""

import re
from functools import cache
from pathlib import Path

from skill_eval.agents.claude_code import health
from skill_eval.agents.claude_code.access import Access, config_folder
from skill_eval.core.errors import UsageError
from skill_eval.core.model_names import alias_of
from skill_eval.core.settings import Settings


def names_claude(model: str) -> bool:
    """Whether it is one of Claude's models, as Anthropic or a cloud provider names them."""
    return bool(alias_of(model) or re.search(r"^(claude-|arn:aws)|anthropic\.", model, re.I))


def is_judged_by_claude(settings: Settings, program: str) -> bool:
    """If not, the agent under test judges. `program` is what messages call that one."""
    model = settings.models.judge_model
    if not names_claude(model):
        return False
    if has_claude_credentials():
        return True
    if "judge_model" in settings.given:
        raise UsageError(
            f"--judge-model {model} is a Claude model, and there are no credentials for Claude. Set ANTHROPIC_API_KEY. "
            f"Or let {program} judge its own work: leave --judge-model out, or give one of its models."
        )
    return False


def has_claude_credentials() -> bool:
    return bool(Access.from_environment().source or _has_login(config_folder()))


@cache
def _has_login(folder: Path) -> bool:
    """Asking starts Claude Code, so it is done once for each folder of settings."""
    return health.credentials(Access.from_environment())[0]
