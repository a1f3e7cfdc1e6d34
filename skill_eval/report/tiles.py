"""The scoreboard, and the tiles that any kind of eval can have on it."""

from collections.abc import Iterable

from skill_eval.core.results import Technical, Tile
from skill_eval.core.wording import dollars, duration
from skill_eval.report.findings.assessment import ScoredRun
from skill_eval.report.wording import interval, points

MAX_TILES = 4


def scoreboard(run: ScoredRun, leading: Iterable[Tile | None]) -> list[Tile]:
    """The leading tiles that are not None, followed by the cost and the number of trials if there is room."""
    trials = Tile(label="Trials", value=str(run.technical.trials), sub="of each prompt in each arm")
    return [tile for tile in (*leading, _cost_tile(run), trials) if tile][:MAX_TILES]


def effect_tile(technical: Technical) -> Tile | None:
    """The tile for the first comparison between two arms; None if there is only one arm."""
    if not technical.overall_deltas:
        return None
    delta, rate = technical.overall_deltas[0], technical.focus.load_rate
    loaded = f"; loaded in {rate.hits} of {rate.total}" if rate else ""
    label = "Effect" if any(arm.digest for arm in technical.scope.arms) else "Noise"
    if delta.delta is None or (delta.low is None and not (technical.is_complete and technical.is_sound)):
        return Tile(label=label, value="Not measured", sub=f"no sound comparison{loaded}")
    if delta.hangs_on_unknowns and delta.bounds:
        span = " to ".join(map(points, delta.bounds))
        return Tile(label=label, value="Not known", sub=f"{span} points, as Unknown grades are counted")
    return Tile(label=label, value=f"{points(delta.delta)} points", sub=f"{delta.effect}: {interval(delta)}{loaded}")


def _cost_tile(run: ScoredRun) -> Tile:
    spending, agent = run.technical.spending, run.plan.agent
    if not agent.is_priced:
        return Tile(label="Time", value=duration(spending.wall_s), sub=f"on a {agent.label}, at no cost")
    return Tile(label="Cost", value=dollars(spending.spent_usd), sub=f"estimated; took {duration(spending.wall_s)}")
