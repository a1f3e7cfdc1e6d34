"""From a skill to a drafted set: ask, validate, repair, try once, and write."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.core.advice_results import Drafting
from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.run_command import options_of
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed
from skill_eval.engine.masking import masked, suite_secrets
from skill_eval.engine.writer import NotWritten, Writer, as_writer, open_writer
from skill_eval.formats.native.loader import PLACEHOLDER
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.project.layout import main_file, other_skills
from skill_eval.project.loading import load_suite
from skill_eval.project.set_folders import sets_within
from skill_eval.project.skill_links import linked_name, project_using
from skill_eval.project.target import Target
from skill_eval.report import drafting as wording
from skill_eval.report.verdict import caveats
from skill_eval.storage.folders import check_writable
from skill_eval.workflows.advising import Reporter
from skill_eval.workflows.drafting.brief import MOST_SCENARIOS, Brief
from skill_eval.workflows.drafting.first_try import FirstTry, try_once
from skill_eval.workflows.drafting.repairing import Repaired, write_and_repair
from skill_eval.workflows.drafting.saving import save_draft
from skill_eval.workflows.drafting.set_text import new_set
from skill_eval.workflows.drafting.validation import Validator
from skill_eval.workflows.needed_permissions import with_needed_permissions
from skill_eval.workflows.planning import make_plan


@dataclass(frozen=True)
class DraftPlan:
    target: Target
    brief: Brief
    settings: Settings
    typed: str
    """The target as the user typed it."""

    @property
    def run_command(self) -> Command:
        """A run of the whole set with this command's flags, but for those that drafting fixes for itself."""
        command = Command("run", (self.typed,), options_of(self.settings))
        return command.unfiltered().without("ablation", "compare_edits").but(reuse=True)

    @property
    def bare_suite(self) -> Suite:
        skill = self.brief.skill
        return Suite(
            name=skill.name,
            folder=self.target.evals,
            project=project_using(skill.path),
            subject=skill,
            cases=(),
            rows=(),
        )

    def estimate_usd(self) -> float:
        """For the draft, one repair, and one trial of each scenario in each arm."""
        agent, writer = agent_for(self.settings), agent_for(as_writer(self.settings))
        trial = Trial(prompts=("",), model=self.settings.models.model, instructions=self.brief.skill.body)
        trials_usd = 2 * MOST_SCENARIOS * (agent.estimate_trial_usd(trial) + agent.estimate_judging_usd())
        return 2 * writer.estimate_question_usd(self.brief.question()) + trials_usd


def plan_draft(target: Target, settings: Settings, typed: str) -> DraftPlan:
    """Nothing here costs anything."""
    if target.subject is None or not main_file(target.subject):
        raise UsageError(f"There is no SKILL.md in {typed}. Name one skill, and write it before its set.")
    notes = Notes()
    skill = read_subject(
        target.subject,
        notes,
        [target.evals, target.source, *sets_within(target.subject)],
        linked_name(target.subject) or "",
    )
    notes.raise_errors()
    assert skill
    if not skill.body:
        raise UsageError(f"The SKILL.md of {skill.name} has no instructions. Write the skill first, then its set.")
    check_writable(target.evals)
    _refuse_starter(target)
    existing = load_suite(target) if target.has_set else None
    siblings = other_skills(project_using(skill.path), skill)
    brief = Brief(skill, siblings, existing, is_short=agent_for(settings).profile.is_slow_to_read)
    return DraftPlan(target, brief, settings, typed)


def _refuse_starter(target: Target) -> None:
    files = list(filter(None, (find(target.evals, name) for name in ("scenarios.md", "criteria.json"))))
    if any(PLACEHOLDER.encode() in path.read_bytes() for path in files):
        raise UsageError(
            f"The set in {short_path(target.evals)} still has the starter's {PLACEHOLDER[:-1]} lines, and nothing is "
            f"overwritten. Finish it, or delete {listed([path.name for path in files])}, and run this again."
        )


def draft(planned: DraftPlan, reporter: Reporter) -> Drafting:
    name, writing = planned.brief.skill.name, as_writer(planned.settings)
    with tempfile.TemporaryDirectory(prefix="draft-") as folder:
        validator = Validator(planned.brief, Path(folder).resolve() / "evals")
        with open_writer(agent_for(writing), planned.bare_suite, writing, reporter.say) as writer:
            try:
                repaired = write_and_repair(writer, validator, planned.settings, reporter.say)
            except NotWritten as error:
                return _with_cost(
                    Drafting(name=name, verdict=wording.nothing_drafted(name, str(error))), planned, writer
                )
        if (suite := repaired.validation.suite) is None:
            verdict = wording.nothing_to_add(name, planned.run_command.to("ablate", trials=None))
            return _with_cost(Drafting(name=name, verdict=verdict), planned, writer)
        suite = suite.replace(folder=planned.target.evals, source=suite.folder, target="")
        return _try_and_save(planned, repaired, suite, writer, reporter)


def _try_and_save(planned: DraftPlan, repaired: Repaired, suite: Suite, writer: Writer, reporter: Reporter) -> Drafting:
    settings, new, tried = planned.settings, new_set(repaired.draft, planned.brief), FirstTry()
    command = planned.run_command
    if suite.scenarios:
        plan = make_plan(suite, settings.replace(limits=settings.limits.replace(trials=1)))
        tried = try_once(plan, repaired.validation.unbuilt, writer.spent_usd, reporter)
        command = with_needed_permissions(command, plan)
    drafting = Drafting(
        name=suite.name,
        verdict=wording.nothing_to_add(suite.name, command),
        scenarios=[case.name for case in suite.scenarios],
        trigger_prompts=len(suite.triggers),
        rows=[row.name for row in suite.rows],
        drafted=len(suite.cases),
        uncovered=repaired.draft.parts_to_test if planned.brief.existing else [],
        repairs=repaired.repairs,
        tried=tried.rows,
        obstacles=tried.obstacles,
        not_tried=tried.not_tried,
        agent_trials=tried.trials,
        reused_trials=tried.reused,
        warnings=list(dict.fromkeys([*repaired.warnings, *tried.warnings])),
    )
    drafting = masked(drafting, suite_secrets(suite))
    notes = {
        case: [f"First trial: {line}" for line in wording.scenario_notes(drafting, case)] for case in drafting.scenarios
    }
    saved = save_draft(new.with_notes(notes), planned.target, planned.brief.existing, suite)
    if saved.apart:
        command = command.but(evals=short_path(saved.apart))
    drafting = drafting.replace(
        written=[short_path(path) for path in saved.files],
        patch=saved.patch.path if saved.patch else None,
        apply_with=saved.patch.command if saved.patch else None,
        next_command=str(command),
    )
    if saved.apart:
        note = (
            "The additions are a set of their own, in a folder that git ignores. Move it to where you want to keep it."
        )
        drafting = drafting.replace(warnings=[*drafting.warnings, note])
    drafting = drafting.replace(verdict=wording.verdict_of(drafting, masked(tried.problems, suite_secrets(suite))))
    return _with_cost(drafting, planned, writer, tried.spent_usd)


def _with_cost(drafting: Drafting, planned: DraftPlan, writer: Writer, trials_usd: float = 0) -> Drafting:
    profile, verdict = writer.agent.profile, drafting.verdict
    verdict = verdict.replace(summary=" ".join([verdict.summary, *caveats(profile, verdict.status)]))
    drafting = drafting.replace(model=writer.model, verdict=verdict)
    if not profile.is_priced:
        return drafting
    return drafting.replace(
        estimated_cost_usd=round(planned.estimate_usd(), 4), spent_usd=round(writer.spent_usd + trials_usd, 6)
    )
