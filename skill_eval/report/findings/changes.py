"""The findings on which rows an edit broke or mended, as fresh trials confirmed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import shorten

from skill_eval.analysis.confirmation import Settlement
from skill_eval.core.arm_names import arm_words_of, case_noun, is_replay
from skill_eval.core.listing import is_listed_differently
from skill_eval.core.results import OVERALL, Action, Direction, Finding, FindingStatus, TrialAddress
from skill_eval.core.suite import Arm
from skill_eval.core.wording import as_sentence, count, listed
from skill_eval.report.addresses import trigger_trial, worst_trial
from skill_eval.report.change_views import telling_pair
from skill_eval.report.changes import WordedChange
from skill_eval.report.commands import again
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of, undecided_by_unknowns
from skill_eval.report.findings.showing import unknown_trial
from skill_eval.report.leading import delta_against, leading_arm
from skill_eval.report.not_measured import raise_the_cap, resume
from skill_eval.storage.folders import RESULTS

SHOWN = 6
"""How many changes a finding spells out. results.json lists them all."""
_GO_AHEAD = "Or go ahead, if the trade-off is meant"
_ON_UNKNOWNS = "Reword the row so that the output alone can settle it, or give it a deterministic check."


def assess_changes(run: ScoredRun, how_to_accept: str | None) -> list[Assessment]:
    """`how_to_accept` says how to go ahead with a confirmed loss that is meant; None if there is no way."""
    comparisons = [_Findings(run, settlement, how_to_accept) for settlement in run.settlements]
    comparisons.sort(key=lambda each: not each.other.is_version)
    is_all_clear = all(each.is_clear for each in comparisons)
    improvements = [found.about(each.other.name) for each in comparisons for found in each.on_improvements()]
    losses = [
        each.on_losses(may_lead=is_all_clear and each is comparisons[0]).about(each.other.name) for each in comparisons
    ]
    return [*improvements, *losses] if is_all_clear else [*losses, *improvements]


@dataclass(frozen=True)
class _Findings:
    """The findings of one comparison."""

    run: ScoredRun
    settlement: Settlement
    how_to_accept: str | None

    @property
    def is_clear(self) -> bool:
        settlement = self.settlement
        return not (settlement.is_worse or self._open("worse") or settlement.unseen or self.other.unmeasured_edits)

    def on_losses(self, may_lead: bool) -> Assessment:
        question, still_open = self._question("worse"), self._open("worse")
        if broken := self._confirmed("worse"):
            answer = " ".join(["Yes.", *self._sentences(broken), *self._briefly(still_open)])
            finding = finding_of("FAIL", question, answer, f"{len(broken)} confirmed", self._shown_by(broken[0]))
            accept = Action(label=_GO_AHEAD, detail=self.how_to_accept) if self.how_to_accept else None
            return Assessment(finding, "FAIL", broken[0].confirmed, self._mend(broken[0]), accept)
        if self.settlement.is_whole_worse:
            rows = [each for each in still_open if not each.examined.suspect.is_worse_already]
            answer = " ".join(["The overall score is worse, but no single row was confirmed.", *self._briefly(rows)])
            finding = self._plain("UNKNOWN", question, answer, "none confirmed")
            if self.run.technical.is_sound:
                return Assessment(finding)  # the finding on the overall delta fails the run
            headline = f"{self.run.name} never loaded, and does worse than {self.other.name}."
            return Assessment(finding.replace(status="FAIL", score="worse overall"), "FAIL", headline)
        if still_open:
            return self._left_open(question, still_open)
        if self.settlement.unseen:
            return self._not_ruled_out(question)
        if self.other.unmeasured_edits:
            return self._only_partly_measured(question)
        clean = self._what_is_ruled_out()
        finding = self._plain("PASS", question, " ".join([clean, *self._cleared("worse")]), "none")
        return Assessment(finding, headline=clean if may_lead and self.other.is_version else "")

    def on_improvements(self) -> Iterator[Assessment]:
        question, still_open = self._question("better"), self._open("better")
        if mended := self._confirmed("better"):
            answer = " ".join(["Yes.", *self._sentences(mended)])
            finding = finding_of("PASS", question, answer, f"{len(mended)} confirmed", self._shown_by(mended[0]))
            delta = delta_against(self.run.technical, self.other.name)
            is_only_gain = self.other.name == leading_arm(self.run.technical) and not (
                delta and delta.effect == "better"
            )
            may_lead = self.other.is_version or is_only_gain
            yield Assessment(finding, headline=mended[0].confirmed if may_lead else "", is_gain=True)
        if still_open:
            yield self._left_open(question.replace("any", "another", 1) if mended else question, still_open)
        elif not mended and (cleared := self._cleared("better")):
            answer = " ".join(["None was confirmed.", *cleared])
            yield Assessment(finding_of("INFO", question, answer, "none", self._shown_by(self._changes("better")[0])))

    @property
    def other(self) -> Arm:
        return self.run.plan.arm_named(self.settlement.comparison.against)

    @property
    def _noun(self) -> str:
        return "trigger prompt" if self.settlement.comparison.is_of_triggers else "row"

    def _question(self, direction: Direction) -> str:
        plan, verb = self.run.plan, "break" if direction == "worse" else "improve"
        if is_replay(plan):
            here, there = arm_words_of(plan, plan.focus), arm_words_of(plan, self.other.name)
            return f"Did any row {verb} {here}, compared with the {self.run.noun} {there}?"
        if self.other.is_version:
            return f"Did any {self._noun} {verb} since {self.other.name}?"
        return f"Does any {self._noun} do {direction} than {self._elsewhere}?"

    @property
    def _elsewhere(self) -> str:
        return f"without the {self.run.noun}" if self.other.is_control else self.other.description

    def _changes(self, direction: Direction) -> list[WordedChange]:
        own = (each for each in self.run.changes if each.settlement is self.settlement)
        return [each for each in own if each.examined.direction == direction]

    def _confirmed(self, direction: Direction) -> list[WordedChange]:
        return [each for each in self._changes(direction) if each.examined.state == "confirmed"]

    def _open(self, direction: Direction) -> list[WordedChange]:
        return [each for each in self._changes(direction) if each.examined.is_open]

    def _cleared(self, direction: Direction) -> list[str]:
        places = [each.place for each in self._changes(direction) if each.examined.state == "cleared"]
        return [f"Fresh trials did not bear out what looked {direction} at first: {listed(places)}."] if places else []

    def _sentences(self, confirmed: Sequence[WordedChange]) -> list[str]:
        prompts = {case.name: case.prompt for case in self.run.technical.triggers.prompts}
        sentences = []
        for each in confirmed[:SHOWN]:
            sentences.append(each.confirmed)
            if prompt := prompts.get(each.record.case or ""):
                sentences.append(as_sentence(f'That prompt is "{shorten(prompt, 120, placeholder="...")}"'))
        if confirmed[SHOWN:]:
            sentences.append(f"The same goes for {listed([each.place for each in confirmed[SHOWN:]])}.")
        return sentences

    def _briefly(self, still_open: Sequence[WordedChange]) -> list[str]:
        places = listed([each.place for each in still_open], SHOWN)
        return [f"Also suspected, and still open: {places}."] if still_open else []

    def _what_is_ruled_out(self) -> str:
        plan, noun = self.run.plan, self._noun
        has_broken_gate = any(gate.status == "FAIL" for gate in self.run.technical.hard_gates)
        has_other_loss = any(
            each.is_worse for each in self.run.settlements if each.comparison.against == self.other.name
        )
        none = f"No other {noun}" if (has_broken_gate or has_other_loss) and noun == "row" else f"No {noun}"
        if self.other.is_version:
            text = f"{none} broke. A {noun} that fell from always to never would have been caught."
        else:
            text = (
                f"{none} does. A {noun} that always passes {self._elsewhere}, and never here, would have been caught."
            )
        is_of_triggers = self.settlement.comparison.is_of_triggers
        ran = len(self.settlement.comparison.cases)
        total = len(plan.suite.triggers if is_of_triggers else plan.suite.scenarios)
        if ran < total:
            text += f" That covers {ran} of the set's {count(total, 'trigger prompt' if is_of_triggers else case_noun(plan))}."
        if not is_of_triggers and self._has_untested_listing:
            text += " No trigger prompt ran, so whether the edit changed when it loads is not known."
        return text

    @property
    def _has_untested_listing(self) -> bool:
        plan, other = self.run.plan, self.other
        if not (other.is_version and other.subject and plan.suite.subject) or other.name in plan.trigger_arms:
            return False
        return is_listed_differently(plan.suite.subject, other.subject, plan.settings.permissions.starts_plugin_servers)

    def _not_ruled_out(self, question: str) -> Assessment:
        unseen = self.settlement.unseen
        shown_by = unknown_trial(self.run.scores, [unseen[0][0]], unseen[0][1])
        if all(row in self.run.scores.set_aside for row, _ in unseen):  # the finding on the judge has the advice
            answer = "Not known for the rows that the judge grades, as it failed calibration. No other row broke."
            return Assessment(finding_of("UNKNOWN", question, answer, "not known", shown_by))
        cause = f"one arm has only Unknown grades for {listed([f'{row} in {case}' for row, case in unseen])}"
        answer = f"Not known: {cause}, so a fall there would be missed."
        finding = finding_of("UNKNOWN", question, answer, "not known", shown_by)
        return undecided_by_unknowns(self.run, finding, f"A break cannot be ruled out: {cause}.", _ON_UNKNOWNS)

    def _only_partly_measured(self, question: str) -> Assessment:
        """The comparison is clean, but some of what changed is the same in both arms."""
        run, other = self.run, self.other
        files = listed(other.unmeasured_edits)
        cause = f"{files} changed since {other.name}, but every arm has today's, so that edit is not measured."
        if other.subject and other.subject.digest != run.technical.scope.skill_digest:
            answer = f"The edit to the {run.noun} itself broke no {self._noun}. {cause}"
            return Assessment(self._plain("UNKNOWN", question, answer, "partly known"))
        headline = f"{run.name} is the same as at {other.name}. {cause}"
        advice = f"Compare the rows with those in the {RESULTS} of {other.name}, and read the ones that fail."
        finding = self._plain("WARN", question, f"Not known. {headline}", "not known")
        action = run.action_with_evidence(f"See what the edit to {files} did", advice, finding.shown_by)
        return Assessment(finding, "WARN", headline, action)

    def _mend(self, change: WordedChange) -> Action:
        if self.settlement.comparison.is_of_triggers:
            advice = "The model chooses a skill by its name and frontmatter, so look at what the edit did to those."
            return self.run.action_with_evidence("Mend when it loads", advice, self._shown_by(change))
        advice = "Read the two outputs beside the edit." if self.other.is_version else "Read the two outputs."
        return self.run.action_with_evidence(f"Mend {change.place}", advice, self._shown_by(change))

    def _shown_by(self, change: WordedChange) -> TrialAddress | None:
        """The trial of the arm under test in which the change is plainest: a fresh one, if any shows it."""
        technical, suspect = self.run.technical, change.examined.suspect
        if pair := telling_pair(technical, change.record, suspect.cases):
            _, ours = pair
            has_failed = suspect.criterion in ours.failed
            if has_failed or suspect.criterion == OVERALL or change.examined.direction == "better":
                row = suspect.criterion if has_failed and not self.settlement.comparison.is_of_triggers else None
                return TrialAddress(case=ours.case, arm=ours.arm, trial=ours.repeat + 1, row=row)
        return self._worst_trial(suspect.criterion, suspect.cases[0])

    def _worst_trial(self, row: str | None = None, case: str | None = None) -> TrialAddress | None:
        technical = self.run.technical
        if not self.settlement.comparison.is_of_triggers:
            return worst_trial(technical, row=row, case=case)
        of_each_kind = (trigger_trial(technical, should_fire=each, case=case) for each in (True, False))
        return next(filter(None, of_each_kind), None)

    def _plain(self, status: FindingStatus, question: str, answer: str, score: str) -> Finding:
        """A finding that is about no single change, and so links to the worst trial."""
        return finding_of(status, question, answer, score, self._worst_trial())

    def _left_open(self, question: str, still_open: Sequence[WordedChange]) -> Assessment:
        first = still_open[0]
        sentences = [f"{each.suspected} {each.why_unconfirmed}" for each in still_open[:2]]
        answer = " ".join(["Not known.", *sentences, *self._briefly(still_open[2:])])
        finding = finding_of("WARN", question, answer, f"{len(still_open)} open", self._shown_by(first))
        headline = (
            f"A suspicion is still open: {first.place} may be {first.examined.direction}. {first.why_unconfirmed}"
        )
        if first.examined.state == "unknowns":
            return undecided_by_unknowns(self.run, finding, headline, _ON_UNKNOWNS)
        if first.examined.state == "close":
            advice = "More trials of this kind would seldom settle a change of that size. Judge it by the outputs."
            action = self.run.action_with_evidence(f"Read {first.place}", advice, finding.shown_by)
            return Assessment(finding, "WARN", headline, action)
        action = Action(label="Finish confirming", detail=self._how_to_finish(first))
        return Assessment(finding, "WARN", headline, action, advises_on_doubt=True)

    def _how_to_finish(self, change: WordedChange) -> str:
        confirming = change.confirming
        if change.examined.state == "left_over":
            return f"More trials leave fewer suspects: {again(self.run.plan, trials=self.run.plan.trials + 2)}"
        if confirming.obstacle_remedy:
            return confirming.obstacle_remedy
        if confirming.stop and confirming.stop.kind == "budget":
            return raise_the_cap(self.run.plan)
        return resume(self.run.plan)
