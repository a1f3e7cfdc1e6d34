"""How far a run has come, for whoever displays it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Progress:
    total: int = 0
    """The trials of the rounds so far."""
    done: int = 0
    reused: int = 0
    lost: int = 0
    cost_usd: float | None = 0
    """None for an agent that costs nothing."""
    is_confirming: bool = False


ShowProgress = Callable[[Progress], None]
