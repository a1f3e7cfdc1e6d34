"""The findings on how the arm under test differs from each other arm."""

from dataclasses import dataclass

from skill_eval.core.arm_names import arm_words_in, arm_words_of, case_noun, is_replay
from skill_eval.core.results import OVERALL, Action, Change, Delta, Finding, FindingStatus, Technical, TrialAddress
from skill_eval.core.suite import Arm
from skill_eval.core.wording import as_sentence, count, listed
from skill_eval.report.commands import again
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of, undecided_by_unknowns
from skill_eval.report.findings.further_runs import more_trials, run_the_rest
from skill_eval.report.findings.showing import address_of, first_of, missing_trial, telling_trial, unknown_trial
from skill_eval.report.wording import named_interval, points

_ON_UNKNOWNS = "Reword those rows so that the output alone can settle them, or give them a deterministic check."
_SMALL = 25
"""The points within which an interval has to lie for advice to call the difference small."""


def assess_effects(run: ScoredRun) -> list[Assessment]:
    deltas = [delta for delta in run.technical.overall_deltas if delta.arm == run.technical.scope.focus]
    if run.plan.settings.comparison.noise:
        return [_noise(run, delta) for delta in deltas]
    return [_Effect(run, delta).assessed().about(delta.against) for delta in deltas]


def why_not_measured(technical: Technical, delta: Delta) -> str | None:
    """Why no number may be shown for this delta; None if one may."""
    has_no_value = delta.delta is None and not delta.hangs_on_unknowns
    is_withheld = delta.low is None and not (technical.is_complete and technical.is_sound)
    if not has_no_value and not is_withheld:
        return None
    if any(obstacle.blocking for obstacle in technical.obstacles):
        return "An obstacle kept scenarios from being scored."
    if not technical.is_complete:
        return "Trials are missing."
    if delta.delta is not None:
        return "The skill never loaded."
    return "No quality row was scored in both arms."


@dataclass(frozen=True)
class _Wording:
    """How sentences put a comparison with no skill, with an older version, or with another setting."""

    question: str
    other: str
    """Follows 'against'."""
    scorer: str
    better: str
    worse: str
    same: str
    mend: str
    """The label of the advice when it is worse."""


@dataclass(frozen=True)
class _Effect:
    """The finding on one overall delta."""

    run: ScoredRun
    delta: Delta

    def assessed(self) -> Assessment:
        run, delta = self.run, self.delta
        if why := why_not_measured(run.technical, delta):
            unloaded = (each for each in run.scores.by_arm[delta.arm] if each.loaded is False)
            shown_by = missing_trial(run.technical, run.scores) or first_of(unloaded)
            return Assessment(
                finding_of("UNKNOWN", self._words.question, f"Not measured. {why}", "not measured", shown_by)
            )
        if delta.hangs_on_unknowns or delta.delta is None:
            return self._undecided()
        if delta.effect == "better":
            return Assessment(self._finding("PASS", "Yes"), headline=self._headline(self._words.better), is_gain=True)
        if delta.effect == "worse":
            return self._worse()
        if self._confirmed or (self._other.is_version and run.settlement_with(delta.against)):
            return self._beside_settled_rows()
        if delta.effect == "same":
            action = self._on_no_difference() if self._other.is_control else None
            return Assessment(
                self._finding("INFO", "No real difference"), "PASS", self._headline(self._words.same), action
            )
        headline = f"{self._doubt}: {self._words.scorer} scores {self._size}."
        finding = self._finding("UNKNOWN", self._doubt)
        return Assessment(finding, "PASS", headline, self._on_close_call(), advises_on_doubt=True)

    @property
    def _other(self) -> Arm:
        return self.run.plan.arm_named(self.delta.against)

    @property
    def _confirmed(self) -> list[Change]:
        return [change for change in self.run.technical.confirmed if change.against == self.delta.against]

    @property
    def _words(self) -> _Wording:
        name, noun, other = self.run.name, self.run.noun, self._other
        if other.is_control:
            where = f" on {self.run.plan.agent.program}" if self.run.plan.others else ""
            return _Wording(
                question=f"Does the {noun} help{where}?",
                other=f"no {noun}{where}",
                scorer=name,
                better=f"{name} helps",
                worse=f"{name} makes results worse",
                same=f"{name} makes no real difference",
                mend="Find out why it does harm",
            )
        if is_replay(self.run.plan):
            here, there = arm_words_of(self.run.plan, self.delta.arm), arm_words_of(self.run.plan, other.name)
            return _Wording(
                question=f"Is it better {here} than {there}?",
                other=f"the {noun} {there}",
                scorer=f"the {noun} {here}",
                better=f"The {noun} does better {here}",
                worse=f"The {noun} does worse {here}",
                same=f"The {noun} does about as well {here}",
                mend="Undo or rework the change",
            )
        if other.is_version:
            return _Wording(
                question=f"Is it better than {other.name}?",
                other=other.name,
                scorer="your edit",
                better="Your edit helps",
                worse="Your edit makes results worse",
                same="Your edit makes no real difference",
                mend="Undo or rework the change",
            )
        return _Wording(
            question=f"Does it do better than {other.description}?",
            other=f"the {noun} {other.description}",
            scorer=name,
            better=f"{name} does better as it is set up",
            worse=f"{name} does worse as it is set up",
            same=f"{name} does about as well either way",
            mend=f"Find out why it does better {other.description}",
        )

    @property
    def _score(self) -> str:
        return f"{points(self.delta.delta or 0)} points"

    @property
    def _size(self) -> str:
        doubt = ", from one trial each" if self.delta.low is None else f" ({named_interval(self.delta)})"
        return f"{self._score} against {self._words.other}{doubt}"

    @property
    def _doubt(self) -> str:
        return "Too few trials to tell" if self.delta.low is None else "Too close to call"

    @property
    def _details(self) -> list[str]:
        return [*_unknowns(self.run, self.delta), *_weak_spots(self.run, self.delta.against)]

    @property
    def _shown_by(self) -> TrialAddress | None:
        return telling_trial(self.run.technical, self.delta)

    def _headline(self, claim: str) -> str:
        return f"{claim}: {self._size}."

    def _finding(self, status: FindingStatus, opening: str) -> Finding:
        answer = " ".join([f"{opening}: {self._size}.", *self._details, *self.run.faults_outside_score])
        return finding_of(status, self._words.question, answer, self._score, self._shown_by)

    def _undecided(self) -> Assessment:
        run, delta = self.run, self.delta
        row, outcome = next(
            (row, outcome)
            for arm in (delta.arm, delta.against)
            for row in run.scores.unknown_grades(arm)
            for outcome in run.scores.by_arm[arm]
            if row in outcome.grades and outcome.grades[row].is_missing
        )
        place = f"{row} in {outcome.case}, {arm_words_in(run.technical.scope, outcome.arm)}"
        answer = " ".join(["Not known.", *_unknowns(run, delta)])
        if delta.bounds and delta.bounds[0] * delta.bounds[1] > 0:
            answer += " The smaller of those could be chance."
        claim = f"effect of {run.name}" if self._other.is_control else f"difference from {self._words.other}"
        return undecided_by_unknowns(
            run,
            finding_of("UNKNOWN", self._words.question, answer, "not known", address_of(outcome)),
            f"No {claim} can be claimed, since it hangs on grades that are Unknown.",
            f"The first Unknown is on {place}: {as_sentence(outcome.grades[row].reason)} {_ON_UNKNOWNS}",
        )

    def _worse(self) -> Assessment:
        settlement = self.run.settlement_with(self.delta.against)
        if settlement and not settlement.is_worse:
            return Assessment(self._finding("UNKNOWN", "It looked worse, but fresh trials have not confirmed that"))
        action = None
        if not (settlement and settlement.found("worse", "confirmed")):  # a confirmed row has advice of its own
            action = self.run.action_with_evidence(self._words.mend, " ".join(self._details), self._shown_by)
        return Assessment(self._finding("FAIL", "No, it does worse"), "FAIL", self._headline(self._words.worse), action)

    def _beside_settled_rows(self) -> Assessment:
        """An overall delta that shows no effect. The confirmed changes say more, so it offers no headline."""
        if overall := next((change for change in self._confirmed if change.criterion == OVERALL), None):
            opening = f"Fresh trials confirmed that it is {overall.effect}, which the first ones did not show"
            return Assessment(self._finding("INFO", opening))
        if self.delta.effect == "same":
            return Assessment(self._finding("INFO", "No real difference overall"))
        finding = self._finding("UNKNOWN", f"{self._doubt} overall")
        if self._confirmed or (self.delta.delta or 0) <= 0:
            return Assessment(finding)
        return Assessment(finding, action=self._on_close_call(), advises_on_doubt=True)

    def _on_no_difference(self) -> Action:
        run = self.run
        if run.plan.leaves_out_scenarios:
            return run_the_rest(run)
        if self._leaves_room(self.delta.arm):
            advice = f"The model loses about as many points with the {run.noun} as without. Read what it gets wrong."
            return run.action_with_evidence("Find out why it does not help", advice, self._shown_by)
        advice = f"The model does as well without the {run.noun}. Add scenarios that need it, or consider dropping it."
        return Action(label="Try harder scenarios", detail=advice)

    def _on_close_call(self) -> Action:
        run, other = self.run, self._other
        if run.plan.leaves_out_scenarios:
            return run_the_rest(run)
        against = "" if other.is_control else f" against {self._words.other}"
        if action := more_trials(run, self.delta, f"Run more trials to settle it{against}"):
            return action
        cases = f"{case_noun(run.plan)}s"
        if other.is_version:
            which = f"{cases} that the edit is meant to change"
        elif other.is_control and not self._leaves_room(other.name):
            which = f"harder scenarios, which the model gets wrong without the {run.noun}"
        else:
            which = "more scenarios"
        advice = f"It would take too many trials of these {cases}. Add {which}"
        if max(abs(self.delta.low or 0), abs(self.delta.high or 0)) <= _SMALL:
            advice += ", or accept that the difference is small"
        return Action(label=f"Add {cases} to settle it{against}", detail=f"{advice}.")

    def _leaves_room(self, arm: str) -> bool:
        """Whether an arm scores too little for harder scenarios to be what is lacking."""
        score = next(each.score for each in self.run.technical.arms if each.name == arm)
        return (score or 0) < self.run.plan.settings.reporting.min_overall_pct


def _noise(run: ScoredRun, delta: Delta) -> Assessment:
    question = f"How much do two runs without the {run.noun} differ?"
    if not run.technical.is_complete:
        shown_by = missing_trial(run.technical, run.scores)
        return Assessment(
            finding_of("UNKNOWN", question, "Not measured. Trials are missing.", "not measured", shown_by)
        )
    if delta.hangs_on_unknowns:
        answer = " ".join(["Not known.", *_unknowns(run, delta)])
        finding = finding_of("UNKNOWN", question, answer, "not known", unknown_trial(run.scores))
        action = run.action_with_evidence("Make the rows answerable", _ON_UNKNOWNS, finding.shown_by)
        return Assessment(finding, headline="The set's own noise hangs on grades that are Unknown.", action=action)
    if delta.delta is None:
        answer = "Not measured. No quality row was scored in both runs."
        headline = "The set's own noise could not be measured."
        return Assessment(finding_of("UNKNOWN", question, answer, "not measured"), headline=headline)
    score, shown_by = f"{points(delta.delta)} points", telling_trial(run.technical, delta)
    size = f"{score} ({named_interval(delta)})"
    headline = f"The set's own noise: two runs without the {run.noun} differ by {size}."
    finding = finding_of("INFO", question, f"By {size}. A real effect has to stand out from that.", score, shown_by)
    if delta.low is None:
        return Assessment(finding, headline=headline, action=more_trials(run, delta, "Run more trials"))
    if delta.effect not in ("better", "worse"):
        return Assessment(finding, headline=headline)
    remedy = "run the rest of the set" if run.plan.leaves_out_scenarios else "add scenarios"
    advice = (
        f"Equal runs should look different at most once in twenty times. If it happens again, {remedy}. "
        f"For fresh trials: {again(run.plan, reuse=None)}"
    )
    return Assessment(
        finding.replace(status="WARN"), "WARN", headline, Action(label="Repeat the noise run", detail=advice)
    )


def _unknowns(run: ScoredRun, delta: Delta) -> list[str]:
    """Sentences on how far the Unknown grades could move the delta; none if there is no such grade."""
    if delta.bounds is None:
        return []
    rows = run.scores.unknown_grades(delta.arm, delta.against)
    low, high = delta.bounds
    return [
        f"{count(rows.total(), 'grade')} on {listed(list(rows))} came back Unknown.",
        f"Counted either way, the difference is between {points(low)} and {points(high)} points.",
    ]


def _weak_spots(run: ScoredRun, against: str) -> list[str]:
    """Sentences on the scenarios that got worse, however Unknown grades are counted, and on the rows that failed."""
    best_deltas = sorted(
        (delta.bounds[1] if delta.bounds else delta.delta or 0, case.name)
        for case in run.technical.cases
        for delta in case.deltas
        if delta.against == against
    )
    worse = [f"{name} ({points(delta)})" for delta, name in best_deltas if round(delta) < 0]
    quality = {row.name for row in run.scores.rows if row.is_quality}
    failed = [
        row.criterion
        for row in run.technical.rows
        if row.criterion in quality and row.awarded is not None and row.awarded < row.max
    ]
    sentences = []
    if worse:
        sentences.append(f"{case_noun(run.plan).capitalize()}s that scored lower: {listed(worse, 8)}.")
    if failed:
        sentences.append(f"Rows short of full marks: {listed(failed, 8)}.")
    return sentences
