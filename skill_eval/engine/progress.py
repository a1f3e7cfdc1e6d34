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
    """None if no part of the run has a known price."""
    has_unknown_prices: bool = False
    """Whether `cost_usd` leaves a part out."""
    tokens: int | None = None
    """What that part has used; None if it is not reported."""
    is_confirming: bool = False


ShowProgress = Callable[[Progress], None]
