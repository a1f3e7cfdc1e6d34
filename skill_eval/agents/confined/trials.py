"""What an arm is given on a confined agent: the files that Claude Code gets, with the rules and the skill as text."""

import re
from collections.abc import Iterator

from skill_eval.agents.claude_code.trials import TrialMaker
from skill_eval.core.agent import AgentProfile
from skill_eval.core.case import Case
from skill_eval.core.files import is_binary
from skill_eval.core.places import absolute, plugin_at
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Arm
from skill_eval.core.trial import Trial

_RULES = re.compile(r"(\.claude/)?CLAUDE\.md|\.claude/rules/.+\.md")
_FOR_SOME_PATHS = re.compile(r"\s*---\s*\n(?:(?!---).*\n)*?paths:")


class ConfinedTrialMaker(TrialMaker):
    def __init__(self, plan: Plan, profile: AgentProfile, model: str, rules_file: str) -> None:
        super().__init__(plan)
        self._profile, self._model, self._rules_file = profile, model, rules_file

    def trial(self, case: Case, arm: Arm) -> Trial:
        trial = self.scenario(case, arm) if case.is_scenario else self.trigger(case, arm)
        return trial.replace(
            agent=self._profile.name,
            effort=trial.effort if self._profile.has_effort else None,
            instructions="\n\n".join(filter(None, [*self._rules(trial), trial.instructions])),
            sandbox=self._settings.permissions.sandbox,
            hooks=False,
            stand_in_model=self._model if case.has_stand_in else "",
        )

    def model_of(self, case: Case, arm: Arm) -> str:
        return arm.model or self._model

    def _is_called(self, case: Case, trial: Trial) -> bool:
        return False

    def _with_slash_commands(self, trial: Trial, subject: Subject | None, case: Case) -> Trial:
        """These agents each have another way to call a skill. So a prompt that starts with /name asks for it in words."""
        prompts = []
        for written, plain in zip(case.conversation.prompts, trial.prompts, strict=True):
            if subject and (typed := self._slash_command.match(written)):
                name = typed[0].strip().removeprefix("/").rpartition(":")[2]
                plain = f'Use the "{name}" skill. {written[typed.end() :]}'.strip()
            prompts.append(plain)
        return trial.replace(prompts=tuple(prompts))

    def _with_injected(self, trial: Trial, skill: Subject | None, case: Case) -> Trial:
        """Only Claude Code fills in $ARGUMENTS and the like, so here the text stays as it was written."""
        trial = self._with_skills(trial, case, skill, is_injected=True)
        if skill is None:
            return trial
        where = ""
        if plugin_at(skill.folder):
            where = f" Its files are in {absolute(skill.folder)}/."
        elif len(skill.files) > 1 or skill.shared_files:
            where = f" Its files are in {skill.folder}/ under the working directory."
        text = f"# Skill: {skill.name}\n\nThis skill is loaded for the conversation. Follow it.{where}\n\n{skill.body}"
        return trial.replace(instructions="\n\n".join(filter(None, [text, trial.instructions])))

    def _rules(self, trial: Trial) -> Iterator[str]:
        """The text of each file that is always loaded. The program's own search for rules is turned off."""
        if not trial.loads_rules:
            return
        for path, blob in (trial.context | trial.files).items():
            is_rule = _RULES.fullmatch(path) or path == self._rules_file or path in self._shared.rules
            if is_rule and blob.kind == "file" and not is_binary(text := blob.text()):
                scope = ", for the paths that they name" if _FOR_SOME_PATHS.match(text) else ""
                yield f"# The project's rules in {path}{scope}\n\n{text.strip()}"
