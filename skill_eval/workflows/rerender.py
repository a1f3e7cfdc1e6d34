"""Renders saved results again, and tells whether they are out of date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Breach, Results
from skill_eval.core.suite import Suite
from skill_eval.kinds.inputs import Freshness
from skill_eval.kinds.registry import kind_of_results
from skill_eval.project.changes import is_uncommitted
from skill_eval.project.surroundings import read_surroundings, runs_get_rules, why_surroundings_differ
from skill_eval.project.target import Target
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import render_page
from skill_eval.report.run_names import breach_sentence
from skill_eval.storage.agent_folders import is_agents_folder
from skill_eval.storage.breaches import Breaches
from skill_eval.storage.folders import PAGE, SUMMARY, output_folder
from skill_eval.storage.history import read_history
from skill_eval.storage.results import read_results, why_stale
from skill_eval.storage.store import Store
from skill_eval.system.disk import write_together
from skill_eval.workflows.measuring_again import command_to_measure_again
from skill_eval.workflows.page_context import page_context


@dataclass(frozen=True)
class StandingBreach:
    of: Breach
    agent: str
    sentence: str


@dataclass(frozen=True)
class Rendered:
    """Saved results whose page has just been written again."""

    results: Results
    history: Sequence[HistoryLine]
    stale: str
    """The note that says why the results are out of date, or empty."""
    unchecked: str
    """The note that says why that cannot be told, or empty."""
    notes: list[str]
    has_transcripts: bool
    breach: StandingBreach | None
    """A breach that counts against the skill as it is now, though these results do not say FAIL."""
    suite: Suite | None = None
    """The set and the subject as they are now, if the kind can load them."""
    other_target: str = ""
    """What to measure for fresh results, if not the target of the saved run."""

    def command_to_measure(self) -> Command:
        command = command_to_measure_again(self.results, self.suite)
        return replace(command, arguments=(self.other_target,)) if self.other_target else command


def rerender(target: Target, folder: Path, catalogue: Path | None = None) -> Rendered:
    """Renders one of the set's output folders. Under the lock, it cannot cover the page of a run that ends meanwhile.

    `catalogue` is one that is about to be written, and that the page links back to.
    """
    store = Store()
    with store.lock(target.evals):
        results = read_results(folder)
        history = read_history(_home_of(target.evals, results.technical.scope.agent))
        evidence = store.get("evidence", results.technical.run_id, Evidence)
        suite, freshness = _compare_with_current(results, target)
        breach = _unreported_breach(results, suite, store) if suite else None
        stale = f"Stale: {freshness.stale}." if freshness.stale else ""
        unchecked = f"It may be stale: {freshness.unknown}." if freshness.unknown else ""
        broken = f"A safety rule is broken. {breach.sentence}" if breach else ""
        notes = [*filter(None, [broken, stale, unchecked]), *history.warnings]
        context = page_context(target.evals, store, folder, history.lines, catalogue, suite=suite)
        page = render_page(results, evidence, history.lines, notes, kind_of_results(results).layout, context)
        summary = {} if (folder / SUMMARY).exists() else {folder / SUMMARY: render_markdown(results).encode()}
        write_together({folder / PAGE: page.encode(), **summary})
    has_transcripts = evidence is not None
    return Rendered(results, history.lines, stale, unchecked, notes, has_transcripts, breach, suite, freshness.target)


def _home_of(evals: Path, agent: str) -> Path:
    """The folder with the agent's history. The target may be that folder itself."""
    return evals if evals.name == agent and is_agents_folder(evals) else output_folder(evals, agent)


def _compare_with_current(results: Results, target: Target) -> tuple[Suite | None, Freshness]:
    """The suite as it is now, if its kind can load it again, and whether the results still describe it."""
    kind = kind_of_results(results)
    try:
        if suite := kind.load_again(target):
            return suite, Freshness(stale=why_out_of_date(results, suite) or "")
    except UsageError:
        return None, Freshness(stale="the eval set does not load any more")
    return None, kind.freshness(results, target.evals)


def _unreported_breach(results: Results, suite: Suite, store: Store) -> StandingBreach | None:
    own = results.technical.scope.agent
    if results.verdict.status == "FAIL" or not (breaches := Breaches(suite, store, own).by_agent()):
        return None
    agent, (breach, *_) = next(iter(breaches.items()))
    return StandingBreach(breach, agent, breach_sentence(breach, agent, own))


def why_out_of_date(results: Results, suite: Suite) -> str | None:
    """The test that `precommit` makes, on the working tree."""
    if stale := why_stale(results, suite):
        return stale
    return why_surroundings_differ(results, suite, read_surroundings(suite), is_uncommitted, runs_get_rules())
