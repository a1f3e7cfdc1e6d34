"""Whether the skill loaded when it should, and only then."""

from collections import Counter
from collections.abc import Iterator

from skill_eval.core.results import Action, FindingStatus, Rate
from skill_eval.core.wording import count, listed, percent
from skill_eval.report.findings.base import Point, Reading, finding_of


class TriggerReading(Reading):
    def load_rate(self) -> Iterator[Point]:
        if (rate := self.technical.focus.load_rate) is None:
            return
        question, answer = "Did the agent load the skill by itself?", f"In {rate.hits} of {count(rate.total, 'trial')}."
        if (rate.pct or 0) >= self.settings.reporting.min_trigger_pct:
            yield Point(finding_of("PASS", question, answer, percent(rate.pct)))
            return
        if not self.scores.plan.suite.must_load:
            yield Point(
                finding_of(
                    "INFO", question, f"{answer} The other trials say nothing about its skills.", percent(rate.pct)
                )
            )
            return
        alone = "name one skill: skill-eval run SKILL --evals DIR" if self.noun == "plugin" else "use --load injected"
        detail = f"Name these tasks in the description. To measure the instructions alone, {alone}."
        yield Point(
            finding_of(
                "WARN", question, f"{answer} The other trials say nothing about its instructions.", percent(rate.pct)
            ),
            "WARN",
            f"{self.name} loaded in {'only ' * bool(rate.hits)}{rate.hits} of {count(rate.total, 'trial')}, so the comparison says little.",
            Action(label="Make the skill load", detail=detail),
        )

    def triggers(self) -> Iterator[Point]:
        triggers = self.technical.triggers
        if triggers.state in ("dead", "unmeasured"):
            status: FindingStatus = "UNKNOWN" if triggers.state == "dead" else "INFO"
            yield Point(
                finding_of(status, "Does it load when it should?", f"Not measured. {triggers.reason}", "not measured")
            )
        if triggers.recall and triggers.recall.total:
            winners = Counter(t.winner for c in triggers.cases if c.kind == "should_fire" for t in c.trials if t.winner)
            beaten = (
                f" Loaded instead: {listed([f'{name} ({times})' for name, times in winners.most_common()])}."
                * bool(winners)
            )
            yield self._rate(triggers.recall, True, beaten)
        if triggers.precision and triggers.precision.total:
            yield self._rate(triggers.precision, False, " A near miss counts twice.")
        elif (
            triggers.recall
            and triggers.recall.total
            and any(case.kind != "should_fire" for case in triggers.cases)
            and not triggers.recall.hits
        ):
            yield Point(
                finding_of(
                    "INFO",
                    "Does it stay out of other requests?",
                    "It never fired, so its silence shows nothing.",
                    "n/a",
                )
            )

    def _rate(self, rate: Rate, recall: bool, remark: str) -> Point:
        question = "Does it load when it should?" if recall else "Does it stay out of other requests?"
        tally = f"{'fired' if recall else 'stayed quiet'} in {rate.hits} of {count(rate.total, 'trial')}"
        cases = [case for case in self.technical.triggers.cases if (case.kind == "should_fire") == recall]
        if any(trial.outcome == "unknown" for case in cases for trial in case.trials):
            return Point(
                finding_of(
                    "UNKNOWN", question, f"Not known: trials are missing. It {tally} that finished.", "incomplete"
                )
            )
        answer = f"It {tally} (95% interval {percent(rate.low)} to {percent(rate.high)}).{remark}"
        if (rate.pct or 0) >= self.settings.reporting.min_trigger_pct:
            return Point(finding_of("PASS", question, answer, percent(rate.pct)))
        wrong = "quiet" if recall else "fired"
        worst = max(cases, key=lambda case: sum(trial.outcome == wrong for trial in case.trials)).prompt[:200]
        return Point(
            finding_of("WARN", question, answer, percent(rate.pct)),
            "WARN",
            f"{self.name} {tally} where it should {'have' if recall else 'not load'}.",
            Action(
                label=f"{'Widen' if recall else 'Narrow'} the skill's description",
                detail=f'Say that it is {"also" if recall else "not"} for requests such as "{worst}"',
            ),
        )
