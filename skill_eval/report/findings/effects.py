"""What the comparisons say: between the arms, and with the saved results."""

from collections.abc import Iterator

from skill_eval.analysis.intervals import trials_to_settle
from skill_eval.core.results import OVERALL, Action, Delta
from skill_eval.core.suite import CONTROL
from skill_eval.core.wording import count, dollars, interval, listed, points
from skill_eval.report.findings.base import ANSWERABLE, Point, Reading, finding_of


class EffectReading(Reading):
    def effects(self) -> list[Point]:
        deltas = [delta for delta in self.technical.overall_deltas if delta.arm == self.technical.scope.focus]
        return list(map(self._noise if self.settings.comparison.noise else self._delta, deltas))

    def _delta(self, delta: Delta) -> Point:
        other = f"no {self.noun}" if delta.against == CONTROL else delta.against
        question = f"Does the {self.noun} help?" if delta.against == CONTROL else f"Is it better than {other}?"
        is_whole = self.technical.is_complete and self.technical.is_sound
        if (delta.delta is None and not delta.hangs_on_unknowns) or (delta.low is None and not is_whole):
            why = (
                "Trials are missing."
                if not self.technical.is_complete
                else "The skill never loaded."
                if delta.delta is not None
                else "No quality row was scored in both arms."
            )
            return Point(finding_of("UNKNOWN", question, f"Not measured. {why}", "not measured"))
        unknowns = self._unknowns(delta)
        if delta.hangs_on_unknowns or delta.delta is None:
            advice = "Reword those rows so that the output alone can settle them, or give them a deterministic check."
            return Point(
                finding_of("UNKNOWN", question, f"Not known.{unknowns}", "not known"),
                "WARN",
                f"No effect of {self.name} can be claimed, since it hangs on grades that are Unknown.",
                Action(label=ANSWERABLE, detail=f"{self._first_unknown(delta)} {advice}"),
            )
        score = f"{points(delta.delta)} points"
        size = (
            f"{score} against {other} (95% interval {interval(delta)})"
            if delta.low is not None
            else f"{score} against {other}, from one trial each"
        )
        detail = unknowns + self._weak_spots(delta.against)
        if delta.effect == "better":
            return Point(
                finding_of("PASS", question, f"Yes: {size}.{detail}", score), headline=f"{self.name} helps: {size}."
            )
        if delta.effect == "worse":
            action = Action(label="Undo or rework the change", detail=detail.strip() + self.show())
            return Point(
                finding_of("FAIL", question, f"No, it does worse: {size}.{detail}", score),
                "FAIL",
                f"{self.name} makes results worse: {size}.",
                action,
            )
        if delta.effect == "same":
            advice = f"The model does as well with {other}. Add scenarios that need the {self.noun}, or consider dropping it."
            harder = Action(label="Try harder scenarios", detail=advice) if delta.against == CONTROL else None
            return Point(
                finding_of("INFO", question, f"No real difference: {size}.{detail}", score),
                headline=f"{self.name} makes no real difference: {size}.",
                action=harder,
            )
        return Point(
            finding_of("UNKNOWN", question, f"Too close to call: {size}.{detail}", score),
            headline=f"Too close to call: {self.name} scores {size}.",
            action=Action(label="Run more trials to settle it", detail=self._to_settle(delta)),
        )

    def _first_unknown(self, delta: Delta) -> str:
        return next(
            f"The first Unknown is on {row} in {outcome.case} ({arm}): {outcome.grades[row].reason}"
            for arm in (delta.arm, delta.against)
            for row in self.scores.unknown_grades(arm)
            for outcome in self.scores.by_arm[arm]
            if row in outcome.grades and outcome.grades[row].is_missing
        )

    def _unknowns(self, delta: Delta) -> str:
        if delta.bounds is None:
            return ""
        rows = self.scores.unknown_grades(delta.arm, delta.against)
        return (
            f" {count(rows.total(), 'grade')} on {listed(list(rows))} came back Unknown. Counted either way, the "
            f"difference is between {points(delta.bounds[0])} and {points(delta.bounds[1])} points."
        )

    def _noise(self, delta: Delta) -> Point:
        question = "How much do two runs without the skill differ?"
        if delta.delta is None or not self.technical.is_complete:
            return Point(finding_of("UNKNOWN", question, "Not measured.", "not measured"))
        score = f"{points(delta.delta)} points"
        answer = f"By {score} (95% interval {interval(delta)}). A real effect has to stand out from that."
        headline = f"The set's own noise: control against control differs by {score} ({interval(delta)})."
        if delta.effect not in ("better", "worse"):
            return Point(finding_of("INFO", question, answer, score), headline=headline)
        detail = "Equal arms should look different in at most one run in twenty. If it happens again, add scenarios."
        return Point(
            finding_of("WARN", question, answer, score),
            "WARN",
            headline,
            Action(label="Repeat the noise run", detail=detail),
        )

    def _weak_spots(self, against: str) -> str:
        technical = self.technical
        dropped = sorted(
            (d.bounds[1] if d.bounds else d.delta or 0, case.name)
            for case in technical.cases
            for d in case.deltas
            if d.against == against
        )
        worse = [f"{name} ({points(delta)})" for delta, name in dropped if round(delta) < 0]
        quality = {row.name for row in self.scores.rows if row.is_quality}
        missed = [
            row.criterion
            for row in technical.rows
            if row.criterion in quality and row.awarded is not None and row.awarded < row.max
        ]
        return f" Scenarios that got worse: {listed(worse, 8)}." * bool(
            worse
        ) + f" Rows that failed in some trials: {listed(missed, 8)}." * bool(missed)

    def _to_settle(self, delta: Delta) -> str:
        trials, spending = self.technical.trials, self.technical.spending
        if delta.delta is None or delta.low is None or delta.high is None:
            return "One trial gives no interval. Run with --reuse --trials 3."
        needed = trials_to_settle(delta.delta / 100, (delta.high - delta.low) / 200, trials)
        cost = f" (about {dollars(spending.worth_usd * (needed - trials) / trials)} more)" if spending.priced else ""
        return (
            f"If this gap is the true one, about {needed} trials per scenario would settle it: --reuse --trials {needed}{cost}. "
            "Choose the number once; adding trials until it looks good finds effects that are not there."
        )

    def since_last_time(self) -> Iterator[Point]:
        previous = self.technical.previous
        change = next((d for d in previous.changes if d.criterion == OVERALL), None) if previous else None
        if previous is None or change is None or change.delta is None:
            return
        question, score = "Has it changed since the saved results?", f"{points(change.delta)} points"
        size = f"{score} since {previous.date[:10]} (95% interval {interval(change)})"
        if change.hangs_on_unknowns and change.bounds:
            span = " and ".join(map(points, change.bounds))
            answer = f"Not known: between {span} points since {previous.date[:10]}, as Unknown grades are counted."
            yield Point(finding_of("UNKNOWN", question, answer, "not known"))
        elif change.effect == "worse":
            rows = [d.criterion for d in previous.changes[1:] if (d.delta or 0) < 0]
            action = Action(
                label="Look at what changed since then", detail=f"Rows that fell: {listed(rows)}.{self.show()}"
            )
            yield Point(
                finding_of("WARN", question, f"It got worse: {size}.", score),
                "WARN",
                f"{self.name} got worse: {size}.",
                action,
            )
        elif change.effect == "better":
            yield Point(finding_of("PASS", question, f"It got better: {size}.", score))
        else:
            yield Point(finding_of("INFO", question, f"Not beyond the noise: {size}.", score))
