"""What the pipeline may know about the agent that runs its trials. agents/protocol.py has what an agent does."""

import re

from skill_eval.core.record import Record

DEFAULT_AGENT = "claude"
"""The agent whose results are committed. Those of any other are kept apart, in a folder with its name."""


def agent_named_by(against: str) -> str | None:
    """The NAME in `agent:NAME`; None for any other value of --against."""
    found = re.fullmatch(r"agent[:=](.*)", against, re.I | re.S)
    return found[1].strip() if found else None


class AgentProfile(Record):
    name: str
    program: str
    """The program that runs the trials, as messages call it."""
    flags: tuple[str, ...] = ()
    """The words that choose this agent on the command line."""
    label: str = ""
    """What reports call it, as in 'on the LABEL'; empty when the model's name is enough."""
    caveat: str = ""
    """What every output says about the worth of its results."""
    fail_caveat: str = ""
    """What outputs add to that when the verdict is FAIL."""
    tool_names: tuple[str, ...] = ()
    default_model: str = "sonnet"
    """The model of a run that names none. Empty leaves the choice to the agent's own program."""
    is_priced: bool = True
    is_free: bool = False
    """Whether its trials cost nothing. An agent that is neither priced nor free has prices that are not known."""
    reports_tokens: bool = True
    why_no_triggers: str | None = None
    """Why it cannot load a skill by itself, if it cannot."""
    runs_hooks: bool = True
    has_effort: bool = True
    pastes_files: bool = False
    """Whether a case's files are put into the prompt, as it cannot read them."""
    has_one_model: bool = False
    """Whether one model answers every request, so that there is no need to check which one did."""
    is_slow_to_read: bool = False
    """Whether each new prompt is costly. A case's repeats then run in a row, and judging comes after all trials."""

    @property
    def has_unknown_prices(self) -> bool:
        return not (self.is_priced or self.is_free)
