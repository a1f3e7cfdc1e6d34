"""The grid of trigger prompts' owners against the skills that loaded. `--json` prints these records."""

from typing import Literal

from skill_eval.core.record import Record

GapKind = Literal[
    "not_run", "not_measured", "stale", "other_model", "dead", "unlisted", "lost", "no_prompts", "unreadable"
]


class Taken(Record):
    """The trials of one owner's should-fire prompts in which one other skill loaded."""

    skill: str
    instead: int
    """Those in which the owner never loaded."""
    before: int
    """Those in which the owner loaded afterwards."""
    unfinished: int
    """Those that broke off afterwards."""
    prompts: list[str]
    """The prompts concerned, with the one that was taken most first."""

    @property
    def trials(self) -> int:
        return self.instead + self.before + self.unfinished


class GridRow(Record):
    """One owner's trigger prompts. The first five counts are about its should-fire prompts."""

    owner: str
    target: str
    """The name of the set's subject. It differs from `owner` for one skill of a plugin."""
    trials: int
    """The lost ones are among them."""
    own: int
    """The trials in which the owner loaded."""
    none: int
    """The finished trials in which no skill loaded."""
    lost: int
    taken: list[Taken]
    not_installed: list[str] = []
    """The grid's columns that were not on offer in its trials, as another plugin's skills are not."""
    false_fires: int
    """The trials of near misses and should-not-fire prompts in which the owner loaded."""
    quiet_trials: int
    """The finished trials of those prompts."""
    quiet_lost: int
    drafted: int
    """The number of its prompts that a model drafted and that nobody has reviewed."""
    prompts_left_out: int
    """The number of the set's trigger prompts that a filter kept from running."""
    is_recorded_in_full: bool
    """False if the results lack the skills that loaded before the owner, or the descriptions that were dropped."""
    date: str
    has_later_run: bool
    """Whether a later run was passed over, as it was filtered or incomplete."""

    def loads_of(self, skill: str) -> int | None:
        """The number of trials in which another skill loaded. None for one that could not, and for the owner."""
        if skill == self.owner or skill in self.not_installed:
            return None
        return sum(each.trials for each in self.taken if each.skill == skill)

    @property
    def is_clean(self) -> bool:
        """Whether every trial finished, and did the right thing with no other skill in between."""
        return self.own == self.trials and not (self.taken or self.false_fires or self.quiet_lost)


class Confusion(Taken):
    """One cell of the grid."""

    owner: str
    target: str
    of: int
    """The number of trials of the owner's should-fire prompts."""
    rank: int
    """Its place among all confusions. The worst has 1."""


class GridColumn(Record):
    """A skill that loaded for another's prompts."""

    skill: str
    origin: Literal["has_set", "no_set", "outside"]
    """`outside` is for a name that no skill of the project has, such as that of a built-in skill."""


class GridGap(Record):
    """A set that has no row."""

    target: str
    kind: GapKind
    detail: str = ""


class CutDescription(Record):
    """A description that the model does not see whole."""

    skill: str
    how: Literal["dropped", "shortened"]
    length: int | None = None
    """For a shortened one, its characters and how many of them are listed."""
    limit: int | None = None


class TriggerGrid(Record):
    model: str | None
    """The one model that every row was measured on. None when no set has trigger results."""
    effort: str | None
    rows: list[GridRow]
    """The worst first, as in the next two lists."""
    columns: list[GridColumn]
    confusions: list[Confusion]
    gaps: list[GridGap]
    cut_descriptions: list[CutDescription]
    undercounted: list[str]
    """The skills whose descriptions take more of the listing budget than the agent reports. More may be dropped."""

    def about(self, target: str) -> "TriggerGrid":
        """The grid with only one set's rows, confusions and gaps."""
        confusions = [each for each in self.confusions if each.target == target]
        rivals = {each.skill for each in confusions}
        return self.replace(
            rows=[row for row in self.rows if row.target == target],
            columns=[column for column in self.columns if column.skill in rivals],
            confusions=confusions,
            gaps=[gap for gap in self.gaps if gap.target == target],
        )
