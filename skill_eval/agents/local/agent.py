"""The Agent protocol for the local model. Claude Code carries its requests, but it gets no tools."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skill_eval.agents.claude_code import readiness
from skill_eval.agents.claude_code.agent import ClaudeCode
from skill_eval.agents.claude_code.injection import with_arguments
from skill_eval.agents.claude_code.trials import TrialMaker
from skill_eval.agents.protocol import Connection
from skill_eval.checks.usage import UsageLimits
from skill_eval.content.inputs import BINARY, PICTURE, Inputs
from skill_eval.core.case import Case
from skill_eval.core.plan import Plan
from skill_eval.core.suite import Arm
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed

SYSTEM_PROMPT = "You are a helpful assistant."
_CANNOT_LOAD = "The local model cannot call tools, so it cannot load a skill."


class LocalModel(ClaudeCode):
    profile = ClaudeCode.profile.replace(
        name="local",
        flags=("--local",),
        label="local model",
        caveat="This ran on a small local model. It shows the method, and says nothing about how Claude treats the skill.",
        fail_caveat="A FAIL here is the tool catching that small model, not a broken install.",
        is_priced=False,
        is_free=True,
        why_no_triggers=_CANNOT_LOAD,
        runs_hooks=False,
        has_effort=False,
        pastes_files=True,
        has_one_model=True,
        is_slow_to_read=True,
    )

    def make_trial(self, plan: Plan, case: Case, arm: Arm) -> Trial:
        """Puts everything into the prompts. Small models cannot call tools, and Claude Code's own prompt derails them."""
        trial = TrialMaker(plan).before_loading(case, arm)
        texts = {path: Inputs(case).readable(path) for path in case.environment.main_files or trial.files}
        pasted = [f"{path}:\n{text.rstrip()}" for path, text in texts.items() if text not in (BINARY, PICTURE)]
        system = [SYSTEM_PROMPT, *(blob.text() for blob in trial.context.values())]
        if arm.subject and arm.subject.kind == "skill":
            system.append(with_arguments(arm.subject.body, arm.subject, TrialMaker(plan).arguments_of(case)))
        elif arm.subject:
            system.append(arm.subject.body)
        system.append(trial.instructions)
        return Trial(
            prompts=("\n\n".join([*pasted, trial.prompts[0]]), *trial.prompts[1:]),
            model=trial.model,
            max_turns=trial.max_turns,
            timeout_s=trial.timeout_s,
            system="bare",
            instructions="\n\n".join(filter(None, system)),
        )

    def why_no_arm(self, against: str, arm: Arm) -> str | None:
        if arm.effort:
            return f"--against {against} does not go with --local, whose model has no effort."
        if arm.model or arm.style:
            return f"--against {against} does not go with --local, which has one model and no output styles."
        return None

    def blockers(self, plan: Plan) -> Iterator[str]:
        if self.settings.execution.cluster:
            yield "--cluster does not go with --local, whose model is on this machine. Drop one."
        yield from readiness.planted_skill_blockers(plan)
        if self.settings.comparison.load == "natural":
            yield f"{_CANNOT_LOAD} Drop --load natural or --local."

    def warnings(self, plan: Plan) -> Iterator[str]:
        if names := [case.name for case in plan.cases if _needs_tools(case)]:
            yield f"The local model gets no mocks, servers, history, added folders or questions: {listed(names)}."
        if names := [case.name for case in plan.cases if PICTURE in map(Inputs(case).readable, case.environment.files)]:
            yield f"The local model cannot see the pictures that are planted in {listed(names)}."
        if names := [case.name for case in plan.cases if case.conversation.user]:
            yield f"The local model cannot play the user, so only the scripted turns are run of {listed(names)}."
        if names := [case.name for case in plan.cases if case.environment.skills]:
            yield f"The local model gets none of the other skills that `skills` names in {listed(names)}."
        if self.settings.models.effort:
            yield "--effort has no effect on the local model."
        checks = {row.name: row.check for row in plan.suite.rows}
        if names := [name for name, check in checks.items() if isinstance(check, UsageLimits) and check.max_cost_usd]:
            yield f"The local model has no price, so max_cost_usd cannot be checked in {listed(names)}."
        subject = plan.suite.subject
        if plan.shared.listed_skills or (subject and (subject.shared_files or subject.companions)):
            yield "The local model gets only the text of SKILL.md: no other skill, subagent or shared file."

    def idle_connection(self) -> Connection:
        from skill_eval.agents.local.connection import LocalConnection
        from skill_eval.agents.local.server import DEFAULT_MODEL, LocalServer, served_name

        return LocalConnection(LocalServer("", served_name(self.settings.models.local or DEFAULT_MODEL)))

    @contextmanager
    def connect(self, say: Callable[[str], None]) -> Iterator[Connection]:
        # Imported here, so that `check` does not wait for the code that runs trials.
        from skill_eval.agents.claude_code.health import refuse_inside_sandbox
        from skill_eval.agents.local.connection import LocalConnection
        from skill_eval.agents.local.server import DEFAULT_MODEL, serve
        from skill_eval.storage.store import cache_folder

        refuse_inside_sandbox()
        with serve(self.settings.models.local or DEFAULT_MODEL, cache_folder() / "local", say) as server:
            yield LocalConnection(server)


def _needs_tools(case: Case) -> bool:
    environment = case.environment
    return bool(environment.mocks or environment.servers or environment.outside_files or case.conversation.answers)
