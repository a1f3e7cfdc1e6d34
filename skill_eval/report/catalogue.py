"""The catalogue of everything that a project measures: each entry's state, their order and their counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from skill_eval.agents.registry import profile_of
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Results
from skill_eval.core.suite import DEFAULT_KIND
from skill_eval.core.trigger_grid import TriggerGrid
from skill_eval.core.wording import count, listed
from skill_eval.report import trigger_grid
from skill_eval.report.page import render_template
from skill_eval.report.verdict import is_good_news, status_words

State = Literal[
    "failing", "incomplete", "unreadable", "stale", "warning", "unproven", "never_measured", "no_set", "passing"
]


@dataclass(frozen=True)
class StateWords:
    counted: str
    """What follows a number, as in '2 stale'."""
    title: str
    mark: str
    """What leads the entry's line in a terminal."""
    tone: str
    """The status whose colour it takes."""


STATES: dict[State, StateWords] = {
    "failing": StateWords("failing", "Failing", "FAIL", "FAIL"),
    "incomplete": StateWords("incomplete", "Incomplete", "INCOMPLETE", "INCOMPLETE"),
    "unreadable": StateWords("unreadable", "Unreadable", "UNREADABLE", "INCOMPLETE"),
    "stale": StateWords("stale", "Stale", "STALE", "WARN"),
    "warning": StateWords("with warnings", "With warnings", "WARN", "WARN"),
    "unproven": StateWords("unproven", "Passed, but unproven", "UNPROVEN", "INFO"),
    "never_measured": StateWords("never measured", "Never measured", "NOT RUN", "NA"),
    "no_set": StateWords("without a set", "Without an eval set", "NO SET", "NA"),
    "passing": StateWords("passing", "Passing", "PASS", "PASS"),
}
"""Every entry is in exactly one. They are in the order in which they need attention."""
NOUNS = {DEFAULT_KIND: "skill", "review": "reviewer", "replay": "replay"}
"""What an entry of each kind is called."""


@dataclass(frozen=True)
class CatalogueEntry:
    """One skill, reviewer or replay."""

    name: str
    note: str = ""
    """Why it has no results, why they are stale, or why that is not known."""
    results: Results | None = None
    history: Sequence[HistoryLine] = field(default_factory=list)
    link: str = ""
    other_models: Sequence["CatalogueEntry"] = ()
    """An entry for each other model with results, named after the model."""
    other_agents: Sequence["CatalogueEntry"] = ()
    """The same for each model of each other agent, named after both."""
    kind: str = DEFAULT_KIND
    freshness: Literal["fresh", "stale", "unknown"] = "fresh"
    state_without_results: State = "never_measured"
    step: str = ""
    """What `command` does, as in 'Measure it again'."""
    command: str = ""
    measured: str = ""
    """What its results are of, if its name does not tell: a reviewer's file, or what a replay's report calls it."""
    is_agent_named: bool = False
    """Whether its name says which agent the results are of."""

    @property
    def others(self) -> list["CatalogueEntry"]:
        return [*self.other_models, *self.other_agents]

    @property
    def noun(self) -> str:
        return NOUNS.get(self.kind, self.kind)

    @property
    def description(self) -> str:
        """Such as 'skill' or 'reviewer: agents/rex.md'."""
        return f"{self.noun}: {self.measured}" if self.measured else self.noun

    @property
    def state(self) -> State:
        if self.results is None:
            return self.state_without_results
        status = self.results.verdict.status
        if status == "FAIL":
            return "failing"
        if status == "INCOMPLETE":
            return "incomplete"
        if self.freshness == "stale":
            return "stale"
        if status == "WARN":
            return "warning"
        is_settled = self.freshness == "fresh" and self.results.technical.partial is None
        return "passing" if is_settled and is_good_news(self.results) else "unproven"

    @property
    def headline(self) -> str:
        """The verdict's headline, as a sentence. One that is out of date says so."""
        if self.results is None:
            return ""
        verdict, subject = self.results.verdict, self.results.technical.scope.subject
        text = verdict.headline.removeprefix(f"{subject}: {verdict.status}, ")
        if text != verdict.headline:
            text = f"{text[:1].upper()}{text[1:].removesuffix('.')}."
        return f"It was {status_words(self.results)}: {text}" if self.state == "stale" else text

    @property
    def caveats(self) -> list[str]:
        """Sentences on what the results are short of."""
        if self.results is None:
            return []
        technical = self.results.technical
        profile = profile_of(technical.scope.agent)
        sentences = [f"On a {profile.label} only."] if profile.label else []
        if technical.scope.agent_name and not self.is_agent_named:
            sentences.append(f"On {profile.program}.")
        if technical.partial and self.results.verdict.status != "INCOMPLETE":
            sentences.append(f"Not a full run, because {technical.partial}.")
        return sentences


def in_order(entries: Iterable[CatalogueEntry]) -> list[CatalogueEntry]:
    """By state, then by the worst state on any other model or agent, then by name."""
    order = list(STATES)

    def rank(entry: CatalogueEntry) -> tuple[int, int, str]:
        worst_other = min((order.index(other.state) for other in entry.others), default=order.index("passing"))
        return order.index(entry.state), worst_other, entry.name

    return sorted(entries, key=rank)


def state_counts(entries: Iterable[CatalogueEntry]) -> dict[State, int]:
    found = Counter(entry.state for entry in entries)
    return {state: found[state] for state in STATES}


def contents(entries: Iterable[CatalogueEntry]) -> str:
    """Such as '3 skills, 1 reviewer and 1 replay'."""
    found = Counter(entry.noun for entry in entries)
    nouns = dict.fromkeys([*NOUNS.values(), *found])
    return listed([count(found[noun], noun) for noun in nouns if found[noun]], len(nouns)) or "Nothing to measure"


def summary(entries: Sequence[CatalogueEntry]) -> str:
    """The contents, and the counts that add up to them."""
    counts = [f"{number} {STATES[state].counted}" for state, number in state_counts(entries).items() if number]
    return " ".join(filter(None, [f"{contents(entries)}: {', '.join(counts)}.", _on_other_models(entries)]))


def _on_other_models(entries: Sequence[CatalogueEntry]) -> str:
    counts = state_counts(other for entry in entries for other in entry.others)
    nouns = [
        *(["models"] if any(entry.other_models for entry in entries) else []),
        *(["agents"] if any(entry.other_agents for entry in entries) else []),
    ]
    wanting = [f"{number} {STATES[state].counted}" for state, number in counts.items() if number and state != "passing"]
    return f"Besides, on other {listed(nouns)}: {', '.join(wanting)}." if wanting else ""


def render_catalogue(entries: Sequence[CatalogueEntry], grid: TriggerGrid | None = None, run_in: str = "") -> str:
    """`run_in` is the folder that the commands' paths start at, from the top of the repository."""
    groups = {state: [entry for entry in entries if entry.state == state] for state in STATES}
    return render_template(
        "catalogue.html",
        contents=contents(entries),
        groups={state: found for state, found in groups.items() if found},
        states=STATES,
        on_other_models=_on_other_models(entries),
        run_in=run_in,
        grid=grid if grid and trigger_grid.is_worth_showing(grid) else None,
        grid_words=trigger_grid,
    )
