"""The scoreboard, and the tiles that any kind of eval can have on it."""

from collections.abc import Iterable

from skill_eval.core.arm_names import REPLAYED, arm_words_in
from skill_eval.core.results import Spending, Technical, Tile
from skill_eval.core.wording import dollars, duration
from skill_eval.report.comparison_tile import delta_figure
from skill_eval.report.cost import unknown_prices
from skill_eval.report.findings.assessment import ScoredRun
from skill_eval.report.leading import is_noise_run

MAX_TILES = 4


def scoreboard(run: ScoredRun, leading: Iterable[Tile | None]) -> list[Tile]:
    """The leading tiles that are not None, followed by the cost and the number of trials if there is room."""
    trials = Tile(label="Trials", value=str(run.technical.trials), sub="of each prompt in each arm")
    return [tile for tile in (*leading, _cost_tile(run), trials) if tile][:MAX_TILES]


def effect_tile(technical: Technical) -> Tile | None:
    """The tile for the first comparison between two arms; None if there is only one arm."""
    if not technical.overall_deltas:
        return None
    delta = technical.overall_deltas[0]
    if is_noise_run(technical.scope):
        value, sub = delta_figure(technical, delta, f"between two runs without the {technical.scope.kind}")
        return Tile(label="Noise", value=value, sub=sub)
    value, sub = delta_figure(technical, delta)
    if technical.scope.kind == REPLAYED:
        sub += f"; {arm_words_in(technical.scope, delta.arm)}, against {arm_words_in(technical.scope, delta.against)}"
    return Tile(label="Effect", value=value, sub=sub)


def _cost_tile(run: ScoredRun) -> Tile:
    spending, agent = run.technical.spending, run.plan.agent
    if spending.unknown_prices:
        return _unknown_cost_tile(spending)
    if not agent.is_priced:
        return Tile(label="Time", value=duration(spending.wall_s), sub=f"on a {agent.label}, at no cost")
    return Tile(label="Cost", value=dollars(spending.spent_usd), sub=f"estimated; took {duration(spending.wall_s)}")


def _unknown_cost_tile(spending: Spending) -> Tile:
    parts = [unknown_prices(spending.unknown_prices)]
    if spending.spent_usd:
        parts.append(f"{dollars(spending.spent_usd)} for the rest")
    sub = "; ".join([*parts, f"took {duration(spending.wall_s)}"])
    if spending.spent_tokens is None or spending.unknown_tokens:
        return Tile(label="Cost", value="Not known", sub=sub)
    return Tile(label="Tokens", value=f"{spending.spent_tokens:,}", sub=sub)
