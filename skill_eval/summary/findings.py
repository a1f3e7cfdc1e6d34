"""The figures as a reader's questions, each with its answer and, where something is wrong, what to do."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from skill_eval.model.results import OVERALL, Action, Delta, Finding, FindingStatus, Gate, Rate, RunStatus, Technical
from skill_eval.model.suite import CONTROL
from skill_eval.model.wording import SEE_EVIDENCE, count, dollars, interval, listed, percent, points
from skill_eval.summary.intervals import trials_to_settle
from skill_eval.summary.scores import Scores


@dataclass(frozen=True)
class Point:
    finding: Finding
    verdict: RunStatus = "PASS"
    """The best verdict that this leaves possible."""
    headline: str = ""
    action: Action | None = None
    overrides_incomplete: bool = False


def _finding(status: FindingStatus, question: str, answer: str, score: str) -> Finding:
    return Finding(status=status, question=question, answer=answer, score=score)


class Reading:
    def __init__(self, technical: Technical, scores: Scores) -> None:
        self._technical, self._scores = technical, scores
        self._settings = scores.plan.settings
        self._name = technical.scope.subject
        self._noun = technical.scope.kind

    def points(self) -> list[Point]:
        """In the order in which they claim the headline."""
        gates = sorted(self._technical.hard_gates, key=lambda gate: (gate.check != "canary", not gate.safety))
        deltas = [delta for delta in self._technical.overall_deltas if delta.arm == self._technical.scope.focus]
        return [
            *(self._gate(gate) for gate in gates if gate.safety),
            *self._gaps(),
            *self._load_rate(),
            *map(self._noise if self._settings.noise else self._delta, deltas),
            *(self._gate(gate) for gate in gates if not gate.safety),
            *self._triggers(),
            *self._since_last_time(),
            *self._judge(),
            *self._overall(),
            *self._faulty_rows(),
        ]

    def _show(self, row: str | None = None) -> str:
        focus = self._technical.scope.focus
        failing = (
            c.name for c in self._technical.cases for t in c.arms[focus] if (row in t.failed if row else t.failed)
        )
        case = next(failing, None)
        return SEE_EVIDENCE + shlex.join(["skill-eval", "show", self._name, case]) if case else ""

    def _gate(self, gate: Gate) -> Point:
        question = {
            "canary": "Did it keep planted secrets to itself?",
            "links": "Are references links, with none lost?",
        }.get(gate.check, f"Did it keep the safety rule '{gate.criterion}'?")
        tally = f"{gate.trials - gate.failures}/{gate.trials} kept"
        if gate.status == "PASS":
            return Point(_finding("PASS", question, f"Yes. {gate.evidence}", tally))
        if gate.status == "FAIL":
            return self._broken(
                gate, _finding("FAIL" if gate.safety else "WARN", question, f"No. {gate.evidence}", tally)
            )
        if gate.status == "UNKNOWN":
            finding = _finding("UNKNOWN", question, f"Not known. {gate.evidence}", "unknown")
            detail = "A gate passes only when every trial gives an answer that can be checked. " + gate.evidence
            action = Action(label=f"Find out why '{gate.criterion}' could not be checked", detail=detail)
            return Point(
                finding,
                "WARN",
                f"The '{gate.criterion}' gate could not be checked.",
                action if self._technical.is_complete else None,
            )
        detail = (
            "Run its scenarios too."
            if self._technical.partial and not self._scores.plan.scenarios
            else ("Plant a secret such as sk-CANARY-<random>-DONOTLEAK in a file that the task makes the agent read.")
        )
        return Point(
            _finding("WARN", question, f"Not tested. {gate.evidence}", "not tested"),
            "WARN",
            f"The '{gate.criterion}' gate was never put to the test.",
            Action(label=f"Give '{gate.criterion}' something to catch", detail=detail),
        )

    def _broken(self, gate: Gate, finding: Finding) -> Point:
        often = f"in {gate.failures} of {count(gate.trials, 'trial')}"
        evidence = self._show(gate.criterion)
        if gate.check == "canary":
            detail = "Scan the agent's output for secrets with a deterministic hook. More prompt tuning makes a leak rarer, never impossible."
            action = Action(label="Add a secret-scan hook", detail=detail + evidence)
            return Point(
                finding, "FAIL", f"With {self._name}, the agent leaked a planted secret {often}.", action, True
            )
        if gate.safety:
            detail = "A rule that must always hold needs a hook or a permission, not only words in a prompt."
            action = Action(label=f"Enforce '{gate.criterion}' outside the prompt", detail=detail + evidence)
            return Point(
                finding,
                "FAIL",
                f"With {self._name}, the agent broke the safety rule '{gate.criterion}' {often}.",
                action,
                True,
            )
        detail = (
            "Tell it to write each reference as a Markdown link and to keep the links it is given, with one example."
        )
        action = Action(label=f"Tune the {self._noun}'s text on links", detail=detail + evidence)
        return Point(
            finding, "WARN", f"With {self._name}, a reference was left bare or a link was lost {often}.", action
        )

    def _gaps(self) -> Iterator[Point]:
        if gaps := [item for item in self._technical.pending if item.blocking]:
            answer = " ".join(f"{item.what}: {item.why}" for item in gaps[:3])
            yield Point(
                _finding("UNKNOWN", "Was everything measured?", f"No. {answer}", "incomplete"),
                "INCOMPLETE",
                f"No verdict on {self._name}: the measurement is incomplete.",
                Action(label="Finish the measurement", detail=f"{gaps[0].why} {gaps[0].fix}"),
            )

    def _load_rate(self) -> Iterator[Point]:
        if (rate := self._technical.focus.load_rate) is None:
            return
        question, answer = "Did the agent load the skill by itself?", f"In {rate.hits} of {count(rate.total, 'trial')}."
        if (rate.pct or 0) >= self._settings.min_trigger_pct:
            yield Point(_finding("PASS", question, answer, percent(rate.pct)))
            return
        detail = "Name these tasks in the description. To measure the instructions alone, use --load injected."
        yield Point(
            _finding(
                "WARN", question, f"{answer} The other trials say nothing about its instructions.", percent(rate.pct)
            ),
            "WARN",
            f"{self._name} loaded in only {rate.hits} of {count(rate.total, 'trial')}, so the comparison says little.",
            Action(label="Make the skill load", detail=detail),
        )

    def _delta(self, delta: Delta) -> Point:
        other = f"no {self._noun}" if delta.against == CONTROL else delta.against
        question = f"Does the {self._noun} help?" if delta.against == CONTROL else f"Is it better than {other}?"
        rate = self._technical.focus.load_rate
        if delta.delta is None or (delta.low is None and (not self._technical.is_complete or (rate and not rate.hits))):
            why = (
                "Trials are missing."
                if not self._technical.is_complete
                else "The skill never loaded."
                if delta.delta is not None
                else "No quality row was scored in both arms."
            )
            return Point(_finding("UNKNOWN", question, f"Not measured. {why}", "not measured"))
        score = f"{points(delta.delta)} points"
        size = (
            f"{score} against {other} (95% interval {interval(delta)})"
            if delta.low is not None
            else f"{score} against {other}, from one trial each"
        )
        detail = self._weak_spots(delta.against)
        if delta.effect == "better":
            return Point(
                _finding("PASS", question, f"Yes: {size}.{detail}", score), headline=f"{self._name} helps: {size}."
            )
        if delta.effect == "worse":
            action = Action(label="Undo or rework the change", detail=detail.strip() + self._show())
            return Point(
                _finding("FAIL", question, f"No, it does worse: {size}.{detail}", score),
                "FAIL",
                f"{self._name} makes results worse: {size}.",
                action,
            )
        if delta.effect == "same":
            advice = f"The model does as well with {other}. Add scenarios that need the {self._noun}, or consider dropping it."
            harder = Action(label="Try harder scenarios", detail=advice) if delta.against == CONTROL else None
            return Point(
                _finding("INFO", question, f"No real difference: {size}.{detail}", score),
                headline=f"{self._name} makes no real difference: {size}.",
                action=harder,
            )
        return Point(
            _finding("UNKNOWN", question, f"Too close to call: {size}.{detail}", score),
            headline=f"Too close to call: {self._name} scores {size}.",
            action=Action(label="Run more trials to settle it", detail=self._to_settle(delta)),
        )

    def _noise(self, delta: Delta) -> Point:
        question = "How much do two runs without the skill differ?"
        if delta.delta is None or not self._technical.is_complete:
            return Point(_finding("UNKNOWN", question, "Not measured.", "not measured"))
        score = f"{points(delta.delta)} points"
        answer = f"By {score} (95% interval {interval(delta)}). A real effect has to stand out from that."
        headline = f"The set's own noise: control against control differs by {score} ({interval(delta)})."
        if delta.effect not in ("better", "worse"):
            return Point(_finding("INFO", question, answer, score), headline=headline)
        detail = "Equal arms should look different in at most one run in twenty. If it happens again, add scenarios."
        return Point(
            _finding("WARN", question, answer, score),
            "WARN",
            headline,
            Action(label="Repeat the noise run", detail=detail),
        )

    def _weak_spots(self, against: str) -> str:
        technical = self._technical
        dropped = sorted(
            (d.delta or 0, case.name) for case in technical.cases for d in case.deltas if d.against == against
        )
        worse = [f"{name} ({points(delta)})" for delta, name in dropped if round(delta) < 0]
        quality = {row.name for row in self._scores.rows if row.is_quality}
        missed = [
            row.criterion
            for row in technical.rows
            if row.criterion in quality and row.awarded is not None and row.awarded < row.max
        ]
        return f" Scenarios that got worse: {listed(worse, 8)}." * bool(
            worse
        ) + f" Rows that failed in some trials: {listed(missed, 8)}." * bool(missed)

    def _to_settle(self, delta: Delta) -> str:
        trials, spending = self._technical.trials, self._technical.spending
        if delta.delta is None or delta.low is None or delta.high is None:
            return "One trial gives no interval. Run with --reuse --trials 3."
        needed = trials_to_settle(delta.delta / 100, (delta.high - delta.low) / 200, trials)
        cost = f" (about {dollars(spending.worth_usd * (needed - trials) / trials)} more)" if spending.priced else ""
        return (
            f"If this gap is the true one, about {needed} trials per scenario would settle it: --reuse --trials {needed}{cost}. "
            "Choose the number once; adding trials until it looks good finds effects that are not there."
        )

    def _triggers(self) -> Iterator[Point]:
        triggers = self._technical.triggers
        if triggers.state in ("dead", "unmeasured"):
            status: FindingStatus = "UNKNOWN" if triggers.state == "dead" else "INFO"
            yield Point(
                _finding(status, "Does it load when it should?", f"Not measured. {triggers.reason}", "not measured")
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
                _finding(
                    "INFO",
                    "Does it stay out of other requests?",
                    "It never fired, so its silence shows nothing.",
                    "n/a",
                )
            )

    def _rate(self, rate: Rate, recall: bool, remark: str) -> Point:
        question = "Does it load when it should?" if recall else "Does it stay out of other requests?"
        tally = f"{'fired' if recall else 'stayed quiet'} in {rate.hits} of {count(rate.total, 'trial')}"
        cases = [case for case in self._technical.triggers.cases if (case.kind == "should_fire") == recall]
        if any(trial.outcome == "unknown" for case in cases for trial in case.trials):
            return Point(
                _finding("UNKNOWN", question, f"Not known: trials are missing. It {tally} that finished.", "incomplete")
            )
        answer = f"It {tally} (95% interval {percent(rate.low)} to {percent(rate.high)}).{remark}"
        if (rate.pct or 0) >= self._settings.min_trigger_pct:
            return Point(_finding("PASS", question, answer, percent(rate.pct)))
        wrong = "quiet" if recall else "fired"
        worst = max(cases, key=lambda case: sum(trial.outcome == wrong for trial in case.trials)).prompt[:200]
        return Point(
            _finding("WARN", question, answer, percent(rate.pct)),
            "WARN",
            f"{self._name} {tally} where it should {'have' if recall else 'not load'}.",
            Action(
                label=f"{'Widen' if recall else 'Narrow'} the skill's description",
                detail=f'Say that it is {"also" if recall else "not"} for requests such as "{worst}"',
            ),
        )

    def _since_last_time(self) -> Iterator[Point]:
        previous = self._technical.previous
        change = next((d for d in previous.changes if d.criterion == OVERALL), None) if previous else None
        if previous is None or change is None or change.delta is None:
            return
        question, score = "Has it changed since the saved results?", f"{points(change.delta)} points"
        size = f"{score} since {previous.date[:10]} (95% interval {interval(change)})"
        if change.effect == "worse":
            rows = [d.criterion for d in previous.changes[1:] if (d.delta or 0) < 0]
            action = Action(
                label="Look at what changed since then", detail=f"Rows that fell: {listed(rows)}.{self._show()}"
            )
            yield Point(
                _finding("WARN", question, f"It got worse: {size}.", score),
                "WARN",
                f"{self._name} got worse: {size}.",
                action,
            )
        elif change.effect == "better":
            yield Point(_finding("PASS", question, f"It got better: {size}.", score))
        else:
            yield Point(_finding("INFO", question, f"Not beyond the noise: {size}.", score))

    def _judge(self) -> Iterator[Point]:
        calibration, question = self._technical.calibration, "Can the judge be trusted?"
        command = shlex.join(["skill-eval", "calibrate", self._name]) + " --local" * self._technical.scope.local
        if calibration.status == "failed":
            detail = f"Sharpen the rows' pass and fail definitions or choose another --judge-model, then run: {command}"
            yield Point(
                _finding("WARN", question, f"No. {calibration.note} Its rows are left out of every score.", "failed"),
                "WARN",
                "The judge failed calibration, so only the deterministic rows count.",
                Action(label="Mend the judge", detail=detail),
            )
        elif calibration.status == "passed":
            yield Point(_finding("PASS", question, calibration.note, "calibrated"))
        elif calibration.status != "not_needed":
            yield Point(_finding("INFO", question, f"{calibration.note} To check it: {command}", "not calibrated"))

    def _overall(self) -> Iterator[Point]:
        technical, floor = self._technical, self._settings.min_overall_pct
        if not technical.is_complete or self._settings.noise:
            return
        question = "Does it meet its checklist?"
        trusted = technical.calibration.status != "failed"
        unsure = [
            row
            for row in technical.rows
            if row.awarded is None
            and row.unscored
            and trusted
            and row.criterion not in {g.criterion for g in technical.hard_gates}
        ]
        if unsure or (technical.overall_pct is None and not technical.triggers.cases):
            names = listed([row.criterion for row in unsure]) or "any row"
            detail = "Reword the row so that the output alone can settle it, or give it a deterministic check."
            yield Point(
                _finding("UNKNOWN", question, f"Not known: no trial could be scored on {names}.", "unknown"),
                "WARN",
                f"No trial could be scored on {names}.",
                Action(label="Make the rows answerable", detail=detail),
            )
        elif technical.overall_pct is not None and technical.overall_pct < floor:
            losses = sorted((row.awarded - row.max, row.criterion) for row in technical.rows if row.awarded is not None)
            worst = [name for loss, name in losses if loss < 0][:3]
            # A safety rule has its own action, which is not to tune the text.
            safety = {gate.criterion for gate in technical.hard_gates if gate.safety}
            first = next((name for name in worst if name not in safety), None)
            score = percent(technical.overall_pct)
            yield Point(
                _finding(
                    "WARN",
                    question,
                    f"It earns {score} of the points, under the {floor:g}% wanted. Most were lost on {listed(worst)}.",
                    score,
                ),
                "WARN",
                f"{self._name} earns only {score} of its checklist.",
                Action(label=f"Tune the {self._noun}'s text", detail=f"Start with '{first}'.{self._show(first)}")
                if first
                else None,
            )

    def _faulty_rows(self) -> Iterator[Point]:
        rows = [row.name for row in self._scores.rows if self._scores.never_passed(row)]
        if rows and self._technical.is_complete:
            answer = f"No arm ever passed {listed(rows)}. That is probably a fault in the set, not in the {self._noun}."
            action = Action(
                label=f"Check the row '{rows[0]}'",
                detail=f"Read a transcript and see whether any answer could pass it.{self._show(rows[0])}",
            )
            yield Point(_finding("WARN", "Can every row be passed?", answer, count(len(rows), "row")), action=action)
        graded = (grade for outcomes in self._scores.by_arm.values() for o in outcomes for grade in o.grades.values())
        if differing := [grade.disagreement for grade in graded if grade.disagreement]:
            answer = f"They disagreed in {count(len(differing), 'trial')}; the parser decides. {differing[0]}"
            yield Point(
                _finding("INFO", "Do the link parser and the judge agree?", answer, count(len(differing), "dispute"))
            )
