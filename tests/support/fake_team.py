"""Puts fake agents into the registry, so that whole runs on several agents take no program and no model."""

from contextlib import nullcontext
from dataclasses import dataclass

from skill_eval.agents import credentials, judge_choice, registry
from skill_eval.core.errors import UsageError
from skill_eval.core.obstacle import ToolSetup
from skill_eval.core.results import Results
from skill_eval.core.settings import Settings
from skill_eval.core.transcript import Usage
from skill_eval.engine.measure import RunContext
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.store import Store
from skill_eval.workflows.environments import with_environments
from skill_eval.workflows.forecast import forecast
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.run import check_ready, execute
from tests.support.fake_agent import FakeAgent, answered, loading
from tests.support.project import LONG, SHORT

TOKENS = 1000


def helped(trial):
    """An agent that is concise only with the skill, and loads it for the probe and for a prompt with 'short'."""
    if trial.skills:
        return loading("terse") if trial.prompts[0] == "probe" or "short" in trial.prompts[0] else answered()
    return answered(SHORT if trial.instructions else LONG)


class Member(FakeAgent):
    """It stands for its own class in the registry. Only the default agent has prices."""

    def __init__(self, name, program, **profile):
        super().__init__(self._respond)
        self.profile = self.profile.replace(name=name, program=program, is_priced=name == "claude", **profile)
        self.endpoint, self.judge.model = {"url": name}, f"{name}-judge"
        self.behave, self.cannot, self.blocked_by, self.warns_of = helped, {}, [], []
        self.has_credentials = True

    def __call__(self, settings):
        return self

    def _respond(self, trial):
        transcript = self.behave(trial)
        tokens = TOKENS if self.profile.reports_tokens else 0
        return transcript.replace(usage=Usage(input_tokens=tokens, cost_usd=0.01 if self.profile.is_priced else 0))

    def make_trial(self, plan, case, arm):
        model = arm.model or plan.settings.models.model
        return super().make_trial(plan, case, arm).replace(agent=self.profile.name, model=model)

    def model_id(self, model):
        return {"sonnet": f"{self.profile.name}-default", "haiku": self.judge.model}.get(model, model)

    def why_case_not_measured(self, case):
        return self.cannot.get(case.name)

    def why_row_not_measured(self, row):
        return self.cannot.get(row.name)

    def blockers(self, plan):
        return self.blocked_by

    def warnings(self, plan):
        return self.warns_of

    def why_no_arm(self, against, arm):
        return None

    def refusals(self, case, transcript):
        return ()

    def lacking_tools(self, case, activities):
        return ()

    def tool_setup(self, case, tools):
        return ToolSetup()

    def private_paths(self):
        return []

    def estimate_judging_usd(self):
        return 0.002

    def idle_connection(self):
        return self

    def connect(self, say):
        if not self.has_credentials and self.profile.name != "claude":
            raise UsageError(f"{self.profile.program} has no credentials.")
        return nullcontext(self)


@dataclass
class Team:
    claude: Member
    codex: Member
    gemini: Member
    login_probes: list

    def plan(self, **options):
        settings = Settings.of(**options)
        return make_plan(load_suite(locate("terse", None)), settings)

    def forecast(self, **options):
        return forecast(load_suite(locate("terse", None)), Settings.of(**options))

    def finish(self, show=lambda progress: None, **options):
        check_ready(plan := self.plan(**options))
        agent = registry.agent_for(plan.settings)
        with with_environments(plan) as built, agent.connect(print) as connection:
            return execute(built, RunContext(agent, connection, Store(), show))

    def run(self, **options) -> Results:
        return self.finish(**options).results


def install(monkeypatch, project):
    """Claude can run trials, but does not judge another agent's until a test sets ANTHROPIC_API_KEY."""
    team = Team(Member("claude", "Claude Code"), Member("codex", "Codex"), Member("gemini", "Gemini CLI"), [])
    by_path = {registry.AGENTS[name]: getattr(team, name) for name in ("claude", "codex", "gemini")}
    monkeypatch.setattr(registry, "resolve_name", by_path.__getitem__)
    monkeypatch.setattr(judge_choice, "_has_login", team.login_probes.append)
    monkeypatch.setattr(credentials, "has_claude_credentials", lambda: team.claude.has_credentials)
    monkeypatch.chdir(project.root)
    return team


def finding(results, words):
    return next(each for each in results.findings if words in each.question)
