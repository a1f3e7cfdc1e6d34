"""What a kind of eval has to provide. The workflows and the commands know kinds only through this class."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skill_eval.analysis.confirmation import pairs_wanted
from skill_eval.analysis.falls import Falls
from skill_eval.analysis.figures import settlements_of
from skill_eval.analysis.scores import Scores, trusted_scores
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Plan
from skill_eval.core.results import Results, Technical, Tile, Verdict
from skill_eval.core.suite import Suite
from skill_eval.engine.rounds import MoreRepeats, PairsWanted
from skill_eval.kinds.inputs import Freshness, Measurable
from skill_eval.project.inventory import Inventory
from skill_eval.project.target import Target
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.findings.completeness import assess_completeness
from skill_eval.report.findings.effects import assess_effects
from skill_eval.report.findings.movement import assess_movement
from skill_eval.report.layout import PageLayout
from skill_eval.report.technical import DISTRUSTED


class Kind(ABC):
    """One kind of eval. It holds no state, and its methods are in the order in which a run calls them."""

    layout = PageLayout()
    headline_has_status = False
    """Whether its headlines name the verdict, so that the terminal does not print it again."""

    def more_repeats(self, plan: Plan) -> MoreRepeats | None:
        """The function to ask for further rounds. None when there is nothing to ask, as asking costs a grading pass."""
        return None

    def scores(self, measurement: Measurement) -> Scores:
        """The scores of the grades that can be trusted. By default, those of a judge that failed calibration cannot."""
        return trusted_scores(measurement, DISTRUSTED)

    def confirming_scores(self, measurement: Measurement) -> Scores:
        return self.scores(measurement.replace(outcomes=measurement.confirming.outcomes))

    def pairs_to_confirm(self, measurement: Measurement) -> PairsWanted:
        """The fresh trials that the suspected changes still need."""
        return pairs_wanted(settlements_of(measurement, self.scores(measurement), self.confirming_scores(measurement)))

    @abstractmethod
    def add_figures(self, technical: Technical, scores: Scores) -> Technical:
        """The figures that every kind has, with this kind's own metrics and pending items added."""

    def why_undecided(self, technical: Technical) -> str | None:
        """Why the figures can neither replace the saved ones nor be compared with them, if the kind has a reason."""
        return None

    def falls(self, measurement: Measurement, technical: Technical, baseline: Results | None) -> Falls | None:
        """The rows that fell since the saved results, if the kind can settle that with a further run."""
        return None

    def assessments(self, run: ScoredRun) -> list[Assessment]:
        """The run's findings, in the order in which equally bad ones claim the headline.

        By default they are the findings that every kind has. A drop since the saved results is among them but does not
        lower the verdict, which rests on the kind's own thresholds alone.
        """
        movement = [replace(assessment, verdict="PASS") for assessment in assess_movement(run)]
        return [*assess_completeness(run), *assess_effects(run), *movement]

    @abstractmethod
    def verdict(self, run: ScoredRun, assessments: Sequence[Assessment]) -> Verdict:
        """The verdict in words, from the assessments with the worst first."""

    @abstractmethod
    def tiles(self, technical: Technical) -> Sequence[Tile | None]:
        """The tiles that lead the scoreboard, with None for one that does not apply to this run."""

    @abstractmethod
    def describe_cases(self, technical: Technical) -> str:
        """The scenarios that were run, as in '3 fixtures at main'; empty if there is nothing to say."""

    def what_was_measured(self, technical: Technical) -> str:
        """What the results are of, if the name of their entry in the catalogue does not tell."""
        return ""

    def extra_files(self, technical: Technical, folder: Path, home: Path) -> dict[Path, bytes]:
        """Files to save with the results, by path. `folder` is this run's output folder, and `home` that of full runs."""
        return {}

    def load_again(self, target: Target) -> Suite | None:
        """The suite as it is now, to tell whether saved results are stale. None if loading it would take a fetch."""
        return None

    def freshness(self, results: Results, folder: Path) -> Freshness:
        """Whether the results that are in or below this folder are stale, for a kind that has no `load_again`."""
        return Freshness(unknown="its inputs cannot be read again")

    def measurables(self, inventory: Inventory) -> list[Measurable]:
        """What the project has of this kind, measured or not. Skills are found as targets, and not here."""
        return []
