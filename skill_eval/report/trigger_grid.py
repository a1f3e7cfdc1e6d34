"""The trigger grid's sentences, which the terminal and the catalogue share."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from skill_eval.core.trigger_grid import Confusion, GapKind, GridColumn, GridRow, TriggerGrid
from skill_eval.core.wording import count, listed

TITLE = "Which skill takes whose prompts"
LEGEND = (
    "Each row is one skill's should-fire prompts. A number is the trials in which that column's skill loaded, and a "
    "trial can load several. A dash is the owner, or a skill that is not installed beside it. "
    "False fires are the skill's own loads on its near misses and should-not-fire prompts."
)
MOST_CONFUSIONS = 8
"""How many confusions are put into words at first sight."""
_MOST_ROWS = 12
"""A grid with more rows than this only names the clean ones."""
_MOST_NAMES = 8
_LONGEST_PROMPT = 90
_ORIGINS = {"has_set": "", "no_set": "no eval set", "outside": "not a project skill"}
_GAPS: dict[GapKind, str] = {
    "dead": "{detail}",
    "unlisted": "A skill whose description is dropped is not measured.",
    "lost": "No trial finished.",
    "not_run": "The set was not run.",
    "unreadable": "The eval set does not load.",
    "stale": "Stale: {detail}.",
    "other_model": "Measured only on {detail}.",
    "not_measured": "The trigger prompts have no results yet.",
    "no_prompts": "The set has no trigger prompts.",
}
_MENDED_BY_A_RUN = ("unlisted", "lost", "stale", "other_model", "not_measured")


def is_worth_showing(grid: TriggerGrid) -> bool:
    """False for a project that has never measured a trigger prompt, and has no cut description."""
    return bool(grid.model or grid.cut_descriptions or any(gap.kind == "stale" for gap in grid.gaps))


def summary(grid: TriggerGrid) -> str:
    if not grid.rows:
        return "No skill has trigger results that can be used, so there is no grid."
    effort = f" at {grid.effort} effort" if grid.effort else ""
    scope = f"The trigger prompts of {count(len(grid.rows), 'skill')}, on {grid.model}{effort}."
    if grid.confusions:
        owners = len({each.owner for each in grid.confusions})
        return f"{scope} Another skill loaded for the prompts of {owners} of them."
    if not any(row.trials > row.lost for row in grid.rows):
        return f"{scope} No should-fire prompt has a finished trial, so it is not known whether any is taken."
    if any(row.lost or not row.is_recorded_in_full for row in grid.rows):
        return f"{scope} No other skill was seen to load for them, but not every trial was seen in full."
    return f"{scope} No other skill loaded for their should-fire prompts."


def confusion_sentence(confusion: Confusion) -> str:
    owner = confusion.owner
    ways = {
        f"instead of {owner}": confusion.instead,
        f"before {owner}": confusion.before,
        f"for {owner}'s prompts, and the trial then broke off,": confusion.unfinished,
    }
    parts = [f"{way} in {times} of {count(confusion.of, 'trial')}" for way, times in ways.items() if times]
    return f"{confusion.skill} loaded {', and '.join(parts)}."


def example(confusion: Confusion) -> str:
    """The prompt that was taken most often, and how many others were."""
    first, *rest = confusion.prompts
    shown = first if len(first) <= _LONGEST_PROMPT else f"{first[:_LONGEST_PROMPT].rstrip()}..."
    return f'"{shown}" and {count(len(rest), "more prompt")}' if rest else f'"{shown}"'


def origin(column: GridColumn) -> str:
    """Why the column's skill has no row of its own. Empty if it has an eval set."""
    return _ORIGINS[column.origin]


def shown_rows(grid: TriggerGrid) -> list[GridRow]:
    return grid.rows if len(grid.rows) <= _MOST_ROWS else [row for row in grid.rows if not row.is_clean]


def clean_rows_sentence(grid: TriggerGrid, most: int = _MOST_NAMES) -> str:
    """Names the skills that `shown_rows` leaves out. Empty if there is none."""
    if len(shown_rows(grid)) == len(grid.rows):
        return ""
    names = [row.owner for row in grid.rows if row.is_clean]
    return f"Every trial went right for {count(len(names), 'skill')}: {listed(names, most)}."


def false_fires(row: GridRow) -> str:
    return f"{row.false_fires}/{row.quiet_trials}" if row.quiet_trials else "n/a"


def caveats(grid: TriggerGrid, most: int = _MOST_NAMES) -> Iterator[str]:
    """What limits the rows that there are."""

    def owners(rows: Sequence[GridRow]) -> str:
        return listed([row.owner for row in rows], most)

    if rows := [row for row in grid.rows if row.drafted]:
        prompts = count(sum(row.drafted for row in rows), "trigger prompt")
        yield f"Model-drafted and not reviewed: {prompts} of {owners(rows)}."
    if rows := [row for row in grid.rows if row.lost or row.quiet_lost]:
        trials = count(sum(row.lost + row.quiet_lost for row in rows), "trial")
        yield f"Lost: {trials} of {owners(rows)}. The true counts may be higher than those shown."
    if rows := [row for row in grid.rows if row.prompts_left_out]:
        yield f"A filter left out some of the trigger prompts of {owners(rows)}."
    if rows := [row for row in grid.rows if row.has_later_run]:
        yield f"The last run of {owners(rows)} was filtered or incomplete, so an earlier one is shown."
    if rows := [row for row in grid.rows if not row.is_recorded_in_full]:
        yield (
            f"The trials of {owners(rows)} are from an older skill-eval, which recorded less. A skill that loaded, "
            "a dropped description or a later edit to another skill may be missing here."
        )


def gap_sentences(grid: TriggerGrid, most: int = _MOST_NAMES) -> list[str]:
    """One for each reason why sets have no row."""
    targets = defaultdict(list)
    for gap in sorted(grid.gaps, key=lambda gap: list(_GAPS).index(gap.kind)):
        targets[_GAPS[gap.kind].format(detail=gap.detail)].append(gap.target)
    return [f"No row for {listed(names, most)}. {reason}" for reason, names in targets.items()]


def cut_sentences(grid: TriggerGrid, most: int = _MOST_NAMES) -> Iterator[str]:
    if dropped := [each.skill for each in grid.cut_descriptions if each.how == "dropped"]:
        yield (
            f"The listing budget dropped {count(len(dropped), 'description')}, so the model saw only the name of "
            f"{listed(dropped, most)}. Shorten or remove descriptions, or set "
            '"skillListingBudgetFraction": 0.05 in ~/.claude/settings.json.'
        )
    for each in grid.cut_descriptions:
        if each.length and each.limit:
            yield (
                f"The description of {each.skill} has {each.length:,} characters, and is cut at {each.limit:,}. "
                "Shorten it, or put what matters first."
            )
    if grid.undercounted:
        yield (
            f"Wide characters, such as Chinese ones, are in the listing of {listed(grid.undercounted, most)}. They "
            "take more of the budget than Claude Code reports, so it may drop descriptions that are not named here."
        )


def refresh_command(grid: TriggerGrid) -> str:
    """The command that fills in what saved results lack. Empty if a run would add nothing."""
    has_poor_rows = any(
        row.lost or row.quiet_lost or row.prompts_left_out or not row.is_recorded_in_full for row in grid.rows
    )
    if not has_poor_rows and not any(gap.kind in _MENDED_BY_A_RUN for gap in grid.gaps):
        return ""
    words = ["skill-eval", "run", "--all", "--only", "triggers"]
    if all(row.is_recorded_in_full for row in grid.rows):  # the stored trials of the others would be no better
        words.append("--reuse")
    if grid.model:
        words += ["--model", grid.model]
    if grid.effort:
        words += ["--effort", grid.effort]
    return shlex.join(words)
