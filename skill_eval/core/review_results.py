"""The figures of `review` and `replay`, as results.json holds them."""

from typing import Annotated, Literal

from pydantic import Field

from skill_eval.core.record import Record, Saved

SEVERITIES = ("BLOCKING", "HIGH", "MEDIUM", "LOW", "NIT")
SEVERE = SEVERITIES[:2]
APPROVALS = ("APPROVED", "COMMENT")
CATCHES = ("missed", "partial", "caught")
"""A replay's verdicts on a fixture, worst first."""
Share = Annotated[float, Field(ge=0, le=1)]


class Thresholds(Record):
    """The shares that a reviewer's metrics have to reach."""

    approve_precision_min: Share = 0.85
    blocking_catch_rate_min: Share = 1.0
    overall_catch_rate_min: Share = 0.7
    false_positive_rate_max: Share = 0.3


class Metric(Saved):
    """A share in percent with its 95% interval; None when there was nothing to count."""

    label: str
    hits: int
    total: int
    pct: float | None
    low: float | None
    high: float | None
    band: int | None
    """An advisory mark from 0 to 4."""
    limit: str = ""
    met: bool | None = None
    """Whether the limit is met. None without a limit or anything to count, or when missing data could decide it."""
    span: tuple[float, float] | None = None
    """The lowest and highest share that Unknowns and contaminated entries allow; None when nothing is missing."""

    @property
    def is_undecided(self) -> bool:
        return bool(self.limit) and self.span is not None and self.met is None


class Defect(Saved):
    """A known defect, with the numbers of reviews that caught it, missed it or could not be judged."""

    entry: str
    id: str
    severity: str
    description: str
    caught: int
    missed: int
    unknown: int = 0
    location: str = ""
    """Where in the diff it is. Empty when that is not known."""
    unknown_in: list[int] = []
    """The reviews, counted from 1, on which the judge could not tell."""


class EntryScore(Saved):
    id: str
    status: Literal["SCORED", "CONTAMINATED", "UNRESOLVABLE", "LOST"]
    reason: str = ""
    verdicts: list[str] = []
    """The verdict of each review. `justified` and `engaged` are in the same order."""
    justified: list[bool | None] = []
    engaged: list[bool] = []
    defects: list[Defect] = []
    findings: int = 0
    false_alarms: int = 0


class ReviewScores(Saved):
    metrics: dict[str, Metric]
    """The metrics by name; empty for an incomplete run."""
    entries: list[EntryScore]
    corpus_digest: str | None = None
    """The digest of the corpus's entries, without their diffs. None when that is not known."""
    outside: list[str] = []
    """The inputs, of "agent" and "corpus", that were named by a path outside the repository. That path is not saved."""
    agent_file: str | None = None
    """The agent's file, from the top of the repository. Empty if it is outside, and None when that is not known."""

    @property
    def known_percentages(self) -> dict[str, float | None]:
        """Each metric in percent, or None where missing data leaves a range."""
        return {name: None if metric.span else metric.pct for name, metric in self.metrics.items()}

    @property
    def severe(self) -> list[Defect]:
        """The BLOCKING defects, then the HIGH ones."""
        defects = (defect for entry in self.entries for defect in entry.defects if defect.severity in SEVERE)
        return sorted(defects, key=lambda defect: (SEVERE.index(defect.severity), -defect.missed))

    @property
    def severe_misses(self) -> list[Defect]:
        return [defect for defect in self.severe if defect.missed]

    @property
    def severe_unknowns(self) -> list[Defect]:
        return [defect for defect in self.severe if defect.unknown and not defect.missed]

    @property
    def is_undecided(self) -> bool:
        """Whether what is missing could put a metric on either side of its threshold."""
        return any(metric.is_undecided for metric in self.metrics.values())

    @property
    def discarded(self) -> list[EntryScore]:
        return [entry for entry in self.entries if entry.status != "SCORED"]


class FixtureScore(Saved):
    id: str
    verdict: str
    """caught, partial, missed, ERROR or UNPARSEABLE."""
    evidence: str
    trials: list[str]
    flaky: bool
    defect: str = ""
    """The fixture's description of the defect. Empty when that is not known."""


class ReplayScores(Saved):
    refs: dict[str, list[FixtureScore]]
    """The fixtures' scores by ref. The last ref is the one under test."""
    regressions: list[str] | None
    """The fixtures that were lost against the baseline; None without a baseline."""
    commits: dict[str, str] = {}
    """The commit that each ref named. The working tree has none."""
    fixtures_digest: str | None = None
    """The digest of the fixtures and of what repos.yml says about them. None when that is not known."""
    outside: list[str] = []
    """The inputs, of "repos" and "prompts", that were named by a path outside the repository. That path is not saved."""

    @property
    def fixtures(self) -> list[FixtureScore]:
        """The scores at the ref under test."""
        return list(self.refs.values())[-1]

    @property
    def earlier_refs(self) -> dict[str, list[FixtureScore]]:
        """The scores at each ref but the one under test."""
        return dict(list(self.refs.items())[:-1])

    @property
    def survivors(self) -> list[FixtureScore]:
        """The fixtures that were missed or only partly caught. Reports call them survivors."""
        return [fixture for fixture in self.fixtures if fixture.verdict in CATCHES[:2]]
