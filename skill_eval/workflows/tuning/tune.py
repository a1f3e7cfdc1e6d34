"""Tunes a description on one half of the trigger prompts, and measures the winner once on the other."""

from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.agents.protocol import Agent
from skill_eval.agents.registry import agent_for
from skill_eval.analysis.gaps import gaps_in
from skill_eval.analysis.triggers import summarise_triggers
from skill_eval.analysis.tuning import has_enough, newly_taken, right_in, split
from skill_eval.core.advice_results import Candidate, Tuning
from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Plan, Round
from skill_eval.core.results import ArmTriggers, Calibration, TriggerCase
from skill_eval.core.settings import FULL_TRIALS, Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import TREATMENT, Arm, Suite
from skill_eval.engine.estimate import estimate
from skill_eval.engine.measure import RunContext
from skill_eval.engine.open_run import OpenRun, open_run
from skill_eval.engine.rounds import ConfirmingRounds, first_round
from skill_eval.engine.writer import NotWritten, Writer, as_writer, open_writer
from skill_eval.formats.subjects.description import description_of, with_description
from skill_eval.project.variants import on_disk, with_texts, write_patch
from skill_eval.report import tuning as wording
from skill_eval.report.not_measured import gap_sentences
from skill_eval.storage.store import Store
from skill_eval.system.disk import write_together
from skill_eval.workflows.advising import Reporter, advice_folder, finished
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.run import check_ready
from skill_eval.workflows.tuning.proposals import Proposals, proposal_question, usable
from skill_eval.workflows.tuning.siblings import MOST_PROMPTS, most_at_risk, prompts_of_siblings

DATA, PATCH = "tune.json", "tune.patch"
_NO_JUDGE = Calibration(status="not_needed", note="No row is judged.")


@dataclass(frozen=True)
class TuningPlan:
    plan: Plan
    """Its cases are the prompts to tune on."""
    held_out: list[Case]
    siblings_prompts: list[Case]
    rounds: int
    candidates: int
    """In each round."""

    @property
    def skill(self) -> Subject:
        assert self.plan.suite.subject
        return self.plan.suite.subject

    @property
    def final_pairs(self) -> int:
        return max(self.plan.trials, FULL_TRIALS)

    @property
    def final_trials(self) -> int:
        return 2 * self.final_pairs * (len(self.held_out) + min(MOST_PROMPTS, len(self.siblings_prompts)))

    @property
    def round_trials(self) -> int:
        return self.candidates * sum(self.plan.repeats.values())

    @property
    def most_trials(self) -> int:
        return 1 + sum(self.plan.repeats.values()) + self.rounds * self.round_trials + self.final_trials

    def estimate_usd(self) -> float:
        agent, writer = agent_for(self.plan.settings), agent_for(as_writer(self.plan.settings))
        first = first_round(self.plan, agent)
        per_trial = sum(estimate(self.plan, first, agent).values()) / first.trial_count
        question = proposal_question(self.skill, self.plan.shared.other_skills, [("", [])], self.candidates)
        return per_trial * self.most_trials + self.rounds * writer.estimate_question_usd(question)


class _Incomplete(Exception):
    """A round has trials missing, or no candidate could be had."""


def plan_tuning(suite: Suite, settings: Settings, rounds: int, candidates: int) -> TuningPlan | Tuning:
    """The plan; or the result itself, if there are too few prompts. Nothing here costs anything."""
    if suite.subject and suite.subject.kind != "skill":
        raise UsageError(f"{suite.name} is loaded as a {suite.subject.kind}. Name one skill that has trigger prompts.")
    if why := (suite.subject and suite.subject.no_trigger) or agent_for(settings).profile.why_no_triggers:
        raise UsageError(f"The description of {suite.name} cannot be tuned. {why}")
    if suite.subject and not has_enough(suite.triggers):
        return wording.too_few_prompts(suite, settings)
    plan = make_plan(suite, settings)
    check_ready(plan)
    to_tune, held_out = split(plan.cases)
    plan = plan.replace(cases=tuple(to_tune), repeats={case.name: plan.repeats[case.name] for case in to_tune})
    return TuningPlan(plan, held_out, prompts_of_siblings(plan.shared.other_skills), rounds, candidates)


def tune(planned: TuningPlan, reporter: Reporter) -> Tuning:
    """Runs the tuning, and writes its JSON and any patch. The skill itself is only read."""
    plan, suite, file = planned.plan, planned.plan.suite, on_disk(planned.skill, "SKILL.md")
    agent, writing, saved = agent_for(plan.settings), as_writer(plan.settings), file.read_bytes()
    with (
        open_writer(agent_for(writing), suite, writing, reporter.say) as writer,
        agent.connect(reporter.say) as connection,
        reporter.display(suite.name) as show_progress,
        open_run(plan, RunContext(agent, connection, Store(), show_progress), _NO_JUDGE) as run,
    ):
        tuning = _Tuner(planned, agent, run, writer).tune()
    folder = advice_folder(suite, plan.agent.name)
    (folder / PATCH).unlink(missing_ok=True)
    if tuning.outcome == "confirmed" and tuning.description:
        changed = with_description(saved.decode(), tuning.description).encode()
        patch = write_patch(folder / PATCH, {file: (saved, changed)}, planned.skill.path)
        tuning = tuning.replace(patch=patch.path, apply_with=patch.command)
    tuning = finished(tuning, plan, suite.triggers, run, planned.estimate_usd())
    write_together({folder / DATA: f"{tuning.model_dump_json(indent=2)}\n".encode()})
    return tuning


class _Tuner:
    def __init__(self, planned: TuningPlan, agent: Agent, run: OpenRun, writer: Writer) -> None:
        self._planned, self._plan, self._agent, self._run, self._writer = planned, planned.plan, agent, run, writer
        self._present = description_of(planned.skill)
        self._tried: dict[str, list[TriggerCase]] = {}
        self._warnings: list[str] = []

    def tune(self) -> Tuning:
        name = self._plan.suite.name
        try:
            self._tried[self._present] = summarise_triggers(
                self._measure(self._plan, first_round(self._plan, self._agent))
            ).cases
            if not self._has_misses():
                return self._with_facts(wording.no_misses(name))
            for number in range(self._planned.rounds):
                if self._has_misses() and (number == 0 or self._can_afford_round()):
                    self._try_candidates()
            if (winner := self._ranked()[-1]) == self._present:
                return self._with_facts(wording.no_better(name, len(self._tried) - 1))
            return self._with_facts(self._test(winner))
        except _Incomplete as error:
            return self._with_facts(wording.incomplete(name, str(error)))

    def _ranked(self) -> list[str]:
        """The descriptions, the best last. On a tie the present one wins, and then the shorter."""
        return sorted(self._tried, key=lambda text: (right_in(self._tried[text]), text == self._present, -len(text)))

    def _has_misses(self) -> bool:
        return right_in(self._tried[self._ranked()[-1]]) < sum(self._plan.repeats.values())

    def _can_afford_round(self) -> bool:
        """A further round must leave the money for measuring the winner."""
        per_trial = self._run.spent_usd / max(1, self._run.trials - self._run.reused)
        needed = per_trial * (self._planned.round_trials + self._planned.final_trials)
        if self._run.spent_usd + needed <= self._plan.settings.limits.max_cost_usd:
            return True
        self._warnings.append("Further rounds were left out, to keep money under the cap for measuring the winner.")
        return False

    def _try_candidates(self) -> None:
        if not (descriptions := self._propose()):
            self._warnings.append("In one round, the model proposed no description that is both new and valid.")
            return
        arms = [self._arm(f"candidate-{len(self._tried) + number}", text) for number, text in enumerate(descriptions)]
        plan = self._plan.replace(arms=(*self._plan.arms, *arms), trigger_arms=frozenset(arm.name for arm in arms))
        measurement = self._measure(plan, Round(groups=first_round(plan, self._agent).groups))
        for description, found in zip(descriptions, summarise_triggers(measurement).against, strict=True):
            self._tried[description] = found.cases

    def _propose(self) -> list[str]:
        tried, number = [(text, self._tried[text]) for text in self._ranked()], self._planned.candidates
        question = proposal_question(self._planned.skill, self._plan.shared.other_skills, tried, number)
        paid_usd = self._writer.spent_usd
        try:
            return usable(
                self._writer.write(question, Proposals, self._run.spent_usd - paid_usd), list(self._tried), number
            )
        except NotWritten as error:
            raise _Incomplete(f"No description could be proposed. {error}") from error
        finally:
            self._run.pay(self._writer.spent_usd - paid_usd)

    def _test(self, winner: str) -> Tuning:
        tuning = wording.measured(self._plan.suite, winner, *self._before_and_after(winner, self._planned.held_out))
        if tuning.outcome != "confirmed":
            return tuning
        at_risk = most_at_risk(self._planned.siblings_prompts, winner)
        taken = newly_taken(*self._before_and_after(winner, at_risk)) if at_risk else []
        return wording.among_siblings(tuning, len(at_risk), taken, bool(self._plan.shared.other_skills))

    def _before_and_after(self, winner: str, cases: Sequence[Case]) -> tuple[ArmTriggers, ArmTriggers]:
        arm = self._arm("winner", winner)
        plan = self._plan.replace(
            arms=(*self._plan.arms, arm),
            trigger_arms=frozenset({TREATMENT, arm.name}),
            cases=tuple(cases),
            repeats={case.name: 0 for case in cases},
        )
        wanted = {case.name: {arm.name: self._planned.final_pairs} for case in cases}
        found = summarise_triggers(self._measure(plan, ConfirmingRounds(plan, self._agent).next_round(wanted)))
        assert found.recall and found.precision
        before = ArmTriggers(arm="before", recall=found.recall, precision=found.precision, cases=found.cases)
        return before, found.against[0].replace(arm="after")

    def _arm(self, name: str, description: str) -> Arm:
        skill = self._planned.skill
        text = with_description(skill.files["SKILL.md"].text(), description)
        return Arm(name=name, subject=with_texts(skill, {"SKILL.md": text}), description=name)

    def _measure(self, plan: Plan, planned: Round) -> Measurement:
        measurement = self._run.run(plan, planned)
        self._warnings += measurement.notes
        if gaps := gap_sentences(gaps_in(measurement)):
            raise _Incomplete(" ".join(gaps))
        return measurement

    def _with_facts(self, tuning: Tuning) -> Tuning:
        trials = sum(self._plan.repeats.values())
        return tuning.replace(
            model=self._writer.model,
            tuning_prompts=_names(self._plan.cases),
            held_out_prompts=_names(self._planned.held_out),
            siblings=[skill.name for skill in self._plan.shared.other_skills],
            candidates=[
                Candidate(description=text, right=right_in(cases), trials=trials) for text, cases in self._tried.items()
            ],
            warnings=list(dict.fromkeys(self._warnings)),
        )


def _names(cases: Sequence[Case]) -> list[str]:
    return [case.name for case in cases]
